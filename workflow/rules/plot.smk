FIGURE_SETS = {}
for study in STUDIES.values():
    with plain_errors(), located(f"study {study.name!r}"):
        FIGURE_SETS[study.folder] = find_figure_set(study.figures, len(study.plots))


def shown(file):
    """A study's file. Pages and pictures also go into the report of `snakemake --report`."""
    path = f"{layout.STUDY}/{file}"
    return report(path, category="{study}", labels={"file": file}) if file.endswith((".html", ".png")) else path


# A rule for each set of figures, as a rule's outputs are fixed. It writes the page too, which saves a process.
for figure_set in dict.fromkeys(FIGURE_SETS.values()):

    rule:
        name:
            figure_set.rule
        input:
            table=layout.TABLE,
            spread=rules.summarise.output.figure,
            series=layout.ROWS,
        output:
            [shown(file) for file in (*figure_set.files, layout.PAGE, layout.RECORD)],
            layout.FINDINGS,
        wildcard_constraints:
            study=one_of(name for name in STUDIES if FIGURE_SETS[name] == figure_set),
        params:
            figures=figure_set.name,
            study=lambda wildcards: STUDIES[wildcards.study].name,
            settings=lambda wildcards: PLAN.folder(wildcards.study).settings,
            plots=lambda wildcards: PLAN.folder(wildcards.study).plots,
            within=lambda wildcards: STUDIES[wildcards.study].cheapest_within,
            title=lambda wildcards: STUDIES[wildcards.study].title or STUDIES[wildcards.study].name,
            recipe=lambda wildcards: PLAN.folder(wildcards.study).figures_recipe,
        localrule: True
        message:
            "Drawing the figures and the page of {wildcards.study}"
        shell:
            "{JOB} plot --recipe {params.recipe} --plots {params.plots:q} --within {params.within} "
            "-- {params.figures:q} {params.study:q} {params.title:q} "
            "{params.settings:q} {input.table:q} {input.spread:q} {input.series:q}"
