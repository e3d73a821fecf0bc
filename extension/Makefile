MODULE_big = leafwatch
OBJS = \
	$(addprefix src/,blocks.o index.o leafwatch.o request.o row.o sample.o scanner.o table.o visits.o) \
	$(addprefix src/btree/,edges.o layout.o leaf.o links.o page.o pgstatindex.o position.o probes.o) \
	$(addprefix src/btree/,range_probe.o replay.o report.o stretch.o survey.o survivors.o) \
	$(addprefix src/heap/,report.o rewrite.o survey.o values.o) \
	$(addprefix src/kinds/,brin.o gin.o gist.o hash.o hnsw.o ivfflat.o pgvector.o spgist.o) \
	$(addprefix src/kinds/,brin_overlap.o brin_summary.o brin_values.o gin_build.o gin_lists.o) \
	$(addprefix src/kinds/,entries.o pages.o predict.o splits.o) \
	$(addprefix src/verify/,contents.o faults.o file.o guard.o index_side.o order.o probes.o rounds.o) \
	$(addprefix src/verify/,row_keys.o search.o table_side.o toast.o tree.o values.o verify.o versions.o)
EXTENSION = leafwatch
DATA = sql/leafwatch--1.0.sql sql/leafwatch--1.0--1.1.sql

TEST_OPTS = --inputdir=test --load-extension=leafwatch --load-extension=pgstattuple
REGRESS = btree hash survey pages predict range table brin verify names refusals privileges
REGRESS_OPTS = $(TEST_OPTS)
ISOLATION = concurrent-ddl lock-order other-temp
ISOLATION_OPTS = $(TEST_OPTS)

# Warnings are errors only in a checkout, which has the tests: a new compiler's new warning must not
# stop a user.  "make WERROR=" gets past one there too.
WERROR ?= $(if $(wildcard $(srcdir)/test),-Werror)
# A call that the headers do not declare would give a library that cannot be loaded.
PG_CFLAGS = $(WERROR) -Werror=implicit-function-declaration

# The fallback is searched last, so a header in there serves only where the system has none.
PG_CPPFLAGS = -iquote $(srcdir)/src -idirafter $(srcdir)/src/fallback

ifdef SOURCE_DIGEST
PG_CPPFLAGS += -DLEAFWATCH_SOURCE_DIGEST='"$(SOURCE_DIGEST)"'
endif

# JIT has nothing to inline here, and bitcode needs the very clang that built the server.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PGXS was not found through $(PG_CONFIG): install PostgreSQL's server development package, or set PG_CONFIG)
endif
include $(PGXS)

# PGXS names the packager's compiler and its warnings.  This machine may have neither.
ifeq ($(shell command -v $(firstword $(CC))),)
CC := $(firstword $(foreach compiler,cc gcc clang,$(shell command -v $(compiler))) cc)
endif
compiler_accepts = $(shell $(CC) -Wall -Werror $(1) -E -x c /dev/null >/dev/null 2>&1 && echo yes)
UNKNOWN_WARNINGS := $(foreach flag,$(filter -W%,$(CFLAGS)),$(if $(call compiler_accepts,$(flag)),,$(flag)))
override CFLAGS := $(filter-out $(UNKNOWN_WARNINGS),$(CFLAGS))

$(OBJS): $(wildcard $(srcdir)/src/*.h $(srcdir)/src/*/*.h)
