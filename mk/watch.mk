# SPDX-License-Identifier: MIT
# librdmawatch.so, which is preloaded into applications.

WATCH_OBJECTS := $(call objects_of,plugin/watch/*.c)

.PHONY: have-verbs-header check-watch

all: $(BUILD)/librdmawatch.so

# It shares no flags with the rest: a sanitizer's runtime or libpthread would be loaded with it.
# Bound at the start, its data path never enters the dynamic linker.
$(BUILD)/librdmawatch.so: $(WATCH_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now -Wl,-z,nodelete -o $@ $^

$(WATCH_OBJECTS): OWN_CFLAGS = -std=c11 $(WARNINGS) -fPIC -fvisibility=hidden
$(WATCH_OBJECTS): | have-verbs-header

have-verbs-header: have-compiler
	@$(call declares,infiniband/verbs.h,ibv_qp_to_qp_ex) $(or_say) \
		"The header of libibverbs is missing or too old. It takes rdma-core 25 or later:" \
		"libibverbs-dev on Debian, rdma-core-devel on RHEL." $(and_fail)

# A preload that cannot be loaded keeps every program from starting.
check-watch: $(BUILD)/librdmawatch.so
	@! readelf --dynamic $< | grep NEEDED | grep -vE '\[(libc\.so\.6|ld-linux.*)\]' >&2 \
		$(or_say) "$< needs more than libc." $(and_fail)
	@! readelf --version-info $< | grep -E 'Name: GLIBC_2\.(1[89]|[2-9][0-9])' >&2 \
		$(or_say) "$< needs a later glibc than 2.17, which containers may have." $(and_fail)
