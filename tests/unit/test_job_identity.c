/* SPDX-License-Identifier: MIT */
/* From the files of /proc to a job. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "sources/jobs/identity.h"

#include <cmocka.h>

#define UID "0f3c9a1e-5b7d-4c2a-9e68-d41b7a20c355"
#define SLICE_UID "0f3c9a1e_5b7d_4c2a_9e68_d41b7a20c355"
#define HASH "00112233445566778899aabbccddeeff"

/* @job is "kind id cgroup", or "" for none. */
struct example {
	const char *file;
	const char *job;
};

static void check(const struct options *options, const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct job_identity identity;
		struct cgroup cgroups[4];
		char text[512], job[512] = "";
		int lines;

		text_format(text, sizeof(text), "%s\n", examples[i].file);
		lines = procfs_parse_cgroups(text, cgroups, ARRAY_SIZE(cgroups));
		assert_true(lines > 0);
		if (job_identify(options, cgroups, (size_t)lines, &identity))
			text_format(job, sizeof(job), "%s %s %.*s", identity.kind, identity.id,
				    (int)identity.path_length, identity.cgroup->path);
		assert_string_equal(job, examples[i].job);
	}
}

static void built_in_rules_find_the_job_and_its_cgroup(void **state)
{
	static const struct example examples[] = {
		{ "0::/s/slurmstepd.scope/job_12/step_0/user",
		  "slurm 12 /s/slurmstepd.scope/job_12" },
		{ "0::/n1_slurmstepd.scope/job_12", "slurm 12 /n1_slurmstepd.scope/job_12" },
		{ "0::/slurmstepd.scope/s7QW2M0ZK4AB00/step_0",
		  "slurm s7QW2M0ZK4AB00 /slurmstepd.scope/s7QW2M0ZK4AB00" },
		{ "0::/slurmstepd.scope/system", "unit slurmstepd.scope /slurmstepd.scope" },
		{ "1:name=systemd:/slurmd.service\n2:cpu,cpuacct:/slurm_n1/uid_5/job_7/step_batch",
		  "slurm 7 /slurm_n1/uid_5/job_7" },
		{ "0::/job_7", "" },
		{ "2:cpu:/slurm/uid_5/job_7x", "" },
		{ "2:cpu:/slurm/uid_5/job_", "" },
		{ "2:cpu:/kubepods/besteffort/pod" UID "/ab",
		  "pod " UID " /kubepods/besteffort/pod" UID },
		{ "0::/kubepods.slice/kubepods-burstable-pod" SLICE_UID ".slice/crio-ab.scope",
		  "pod " UID " /kubepods.slice/kubepods-burstable-pod" SLICE_UID ".slice" },
		{ "0::/../../pod" HASH "/ab", "pod " HASH " /../../pod" HASH },
		{ "0::/podman/pod12/-.slice", "" },
		{ "0::/user@1.service/app.slice/a:b \xff.scope/sub",
		  "unit a:b \xff.scope /user@1.service/app.slice/a:b \xff.scope" },
		{ "2:memory:/user@1.service\n1:name=systemd:/user@1.service/x.service",
		  "unit x.service /user@1.service/x.service" },
		{ "0::/", "" },
	};

	(void)state;
	check(&(struct options){ 0 }, examples, ARRAY_SIZE(examples));
}

static void site_patterns_go_first_and_in_order(void **state)
{
	static const char *const patterns[][2] = { { "user", "/uid_([0-9]*)/" },
						   { "whole", "/job_[0-9]/" } };
	static const struct example examples[] = {
		{ "0::/job_1\n2:cpu:/slurm/uid_5/job_7", "user 5 /slurm/uid_5" },
		{ "0::/slurmstepd.scope/job_12/step_0", "whole job_1 /slurmstepd.scope/job_12" },
		{ "0::/uid_/x.service", "unit x.service /uid_/x.service" },
	};
	struct error error;
	struct options *options = options_new(&error);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		assert_int_equal(options_set(options, "JobPattern", patterns[i], 2, &error), 0);
	check(options, examples, ARRAY_SIZE(examples));
	options_free(options);
}

static void a_damaged_cgroup_file_is_refused(void **state)
{
	char files[][32] = { "0::/slurmstepd.scope/job_1", "0:/a\n", "0::a\n",
			     "0::/a\n1:cpu:/b\n" };
	struct cgroup cgroup;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_int_equal(procfs_parse_cgroups(files[i], &cgroup, 1), -EBADMSG);
}

static void a_threads_name_does_not_shift_its_fields(void **state)
{
	struct thread_status status;

	(void)state;
	assert_int_equal(
		procfs_parse_stat("7 (a) 1 (b) S 1 7 7 0 -1 68 0 0 0 0 0 0 0 0 20 0 1 0 4242 9\n",
				  &status),
		0);
	assert_int_equal(status.start_ticks, 4242);
	assert_true(status.is_exiting);
	assert_int_equal(procfs_parse_stat("7 (a) S 1 7 7 0 -1 64 0", &status), -EBADMSG);
	assert_int_equal(procfs_parse_stat("", &status), -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(built_in_rules_find_the_job_and_its_cgroup),
		cmocka_unit_test(site_patterns_go_first_and_in_order),
		cmocka_unit_test(a_damaged_cgroup_file_is_refused),
		cmocka_unit_test(a_threads_name_does_not_shift_its_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
