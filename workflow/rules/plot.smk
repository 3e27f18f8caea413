FIGURE_SETS = {}
for study in STUDIES.values():
    with plain_errors(), located(f"study {study.name!r}"):
        FIGURE_SETS[study.folder] = find_figure_set(study.figures)

# A rule for each set of figures, as a rule's outputs are fixed.
for figure_set in dict.fromkeys(FIGURE_SETS.values()):

    rule:
        name:
            f"plot_{figure_set.name}"
        input:
            layout.TABLE,
        output:
            [f"{layout.STUDY}/{file}" for file in figure_set.files],
        wildcard_constraints:
            study=one_of(name for name in STUDIES if FIGURE_SETS[name] == figure_set),
        params:
            figures=figure_set.name,
            title=lambda wildcards: STUDIES[wildcards.study].title or STUDIES[wildcards.study].name,
            code=digests.source_digest(digests.FIGURE_SOURCES),
        message:
            "Drawing the figures of {wildcards.study}"
        shell:
            "{JOB} plot -- {params.figures:q} {params.title:q} {input:q}"
