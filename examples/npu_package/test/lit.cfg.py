from tacopt.extend import configure_lit

configure_lit(config, "npu")  # noqa: F821 (lit defines `config`)
