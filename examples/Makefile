# With virtine-cc installed:  make
# From a build tree:          make CC=../build/virtine-pass/virtine-cc
CC = virtine-cc
CFLAGS = -O2 -Wall -Wextra

# Where Debian's duktape-dev puts the engine's source.
DUKTAPE = /usr/share/duktape

PROGRAMS = fib/fib http/server javascript/js

all: $(PROGRAMS)

fib/fib: fib/fib.o

http/server: http/server.o http/respond.o

javascript/js: javascript/js.o javascript/engine.o javascript/duktape.o
javascript/js: LDLIBS += -lm
javascript/%.o: CPPFLAGS += -I$(DUKTAPE)
javascript/duktape.o: $(DUKTAPE)/duktape.c
	$(COMPILE.c) -w $< -o $@

clean:
	$(RM) $(PROGRAMS) */*.o

.PHONY: all clean
