# The Makefile here builds the examples, as a user would. bench/paper/ measures these parts of them.
example_http = files('http/respond.c')
example_javascript = files('javascript/engine.c')
