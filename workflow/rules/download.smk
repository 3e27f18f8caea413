from parasim.study.config import hlo_examples

# These are no params: a file with the right hash stays right wherever it came from.
EXAMPLES_URL = SETTINGS.value("hlo_examples_url") or hlo_examples.URL
EXAMPLES_DIR = SETTINGS.value("hlo_examples_dir")
EXAMPLES_SOURCE = f"--folder={EXAMPLES_DIR}" if EXAMPLES_DIR else f"--url={EXAMPLES_URL}"


rule fetch_hlo_example:
    """Download a file of hlo-examples, or copy it from `hlo_examples_dir`, and check its hash."""
    output:
        layout.HLO_EXAMPLE,
    wildcard_constraints:
        example=one_of(hlo_examples.examples()),
    priority: PREPARE_PRIORITY + 2
    localrule: True
    message:
        "Fetching {wildcards.example}"
    shell:
        "{JOB} fetch-example {EXAMPLES_SOURCE:q} {wildcards.example:q}"
