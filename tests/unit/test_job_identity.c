/* SPDX-License-Identifier: MIT */
/* From the files of /proc to a job. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "job_identity.h"

#include <cmocka.h>

#define UID "0f3c9a1e-5b7d-4c2a-9e68-d41b7a20c355"
#define SLICE_UID "0f3c9a1e_5b7d_4c2a_9e68_d41b7a20c355"
#define HASH "00112233445566778899aabbccddeeff"

#define CONTAINER HASH HASH
#define LOGIN "/user.slice/user-1000.slice/user@1000.service"
#define FLUX_JOB "imp-shell-3-fTE9HHdZvi3.service"

/* The cgroups that are not root's alone. Those below "/hidden" are not in sight. */
static bool stat_cgroup(const struct cgroup *cgroup, size_t length, struct stat *status)
{
	static const struct {
		const char *start;
		uid_t user;
		gid_t group;
		mode_t mode;
	} owners[] = {
		{ LOGIN, 1000, 1000, 0755 },
		{ "/user@990.service", 990, 990, 0755 },
		{ "/user@4000.service", 4000, 4000, 0755 },
		{ "/system.slice/flux.service", 4000, 4000, 0755 },
		{ "/system.slice/notebook.service", 1000, 1000, 0755 },
		{ "/slurm/uid_1000/job_8/step_0", 1000, 1000, 0755 },
		{ "/machine.slice/mapped.scope", 100000, 100000, 0755 },
		{ "/batch/task-8", 1000, 1000, 0755 },
		{ "/open.service", 0, 0, 0777 },
		{ "/team.service", 0, 50, 0775 },
		{ "/wheel.service", 0, 0, 0775 },
	};

	*status = (struct stat){ .st_mode = 0755 };
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		if (length >= strlen(owners[i].start) &&
		    strcmp(cgroup->controllers, "freezer") != 0 &&
		    strncmp(cgroup->path, owners[i].start, strlen(owners[i].start)) == 0)
			*status = (struct stat){ .st_uid = owners[i].user,
						 .st_gid = owners[i].group,
						 .st_mode = owners[i].mode };
	return strncmp(cgroup->path, "/hidden", strlen("/hidden")) != 0 &&
	       !memmem(cgroup->path, length, "/removed", strlen("/removed"));
}

/* @job is "kind id cgroup" and then any lesser standing or other age, or "" for none. */
struct example {
	const char *file;
	const char *job;
};

static void check(const struct options *options, const struct example *examples, size_t count)
{
	static const char *const standings[] = { "", " nested", " user", " session", " claimed" };
	static const char *const ages[] = { "", " by cgroup", " since seen" };

	for (size_t i = 0; i < count; i++) {
		struct job_identity identity;
		struct cgroup cgroups[4];
		char text[512], job[512] = "";
		int lines;

		text_format(text, sizeof(text), "%s\n", examples[i].file);
		lines = procfs_parse_cgroups(text, cgroups, ARRAY_SIZE(cgroups));
		assert_true(lines > 0);
		if (job_identify(options, cgroups, (size_t)lines, stat_cgroup, &identity))
			text_format(job, sizeof(job), "%s %s %.*s%s%.0u%s", identity.kind,
				    identity.id, (int)identity.path_length, identity.cgroup->path,
				    standings[identity.origin.standing], identity.origin.user,
				    ages[identity.age]);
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
	struct options *options = options_new(&(struct group_table){ 0 }, &error);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		assert_int_equal(options_set(options, "JobPattern", patterns[i], 2, &error), 0);
	check(options, examples, ARRAY_SIZE(examples));
	options_free(options);
}

#define POD_IN(before, name, after)                                 \
	{                                                           \
		"0::" before name after, "pod " UID " " before name \
	}
#define BURSTABLE "kubepods-burstable-pod" SLICE_UID ".slice"

static void pods_are_found_with_any_runtime_and_driver(void **state)
{
	static const struct example examples[] = {
		/* Both cgroupfs: guaranteed, CRI-O's prefix, and other cgroup roots. */
		POD_IN("/kubepods/", "pod" UID, "/" CONTAINER),
		POD_IN("/kubepods/burstable/", "pod" UID, "/crio-" CONTAINER),
		POD_IN("/kubelet/kubepods/besteffort/", "pod" UID, "/" CONTAINER),
		POD_IN("/system.slice/k3s.service/kubepods/", "pod" UID, "/" CONTAINER),
		/* Both systemd. */
		POD_IN("/kubepods.slice/", "kubepods-pod" SLICE_UID ".slice",
		       "/cri-containerd-" CONTAINER ".scope"),
		POD_IN("/kubepods.slice/kubepods-burstable.slice/", BURSTABLE,
		       "/crio-" CONTAINER ".scope/container"),
		POD_IN("/kubepods.slice/", "kubepods-burstable-pod" UID ".slice",
		       "/docker-" CONTAINER ".scope"),
		POD_IN("/kubelet.slice/kubelet-kubepods.slice/", "kubelet-" BURSTABLE,
		       "/cri-containerd-" CONTAINER ".scope"),
		/* The kubelet's is systemd, and the runtime's cgroupfs. */
		POD_IN("/system.slice/containerd.service/", BURSTABLE ":cri-containerd:" CONTAINER,
		       ""),
		POD_IN("/", "kubepods-pod" SLICE_UID ".slice:cri-containerd:" CONTAINER, ""),
		POD_IN("/system.slice/", BURSTABLE ":crio:" CONTAINER, ""),
		POD_IN("/system.slice/docker.service/", BURSTABLE, "/" CONTAINER),
		POD_IN("/kubepods.slice/kubepods-burstable.slice/", BURSTABLE, "/" CONTAINER),
		{ "0::/kubepods-pod" HASH ".slice:cri-containerd:ab",
		  "pod " HASH " /kubepods-pod" HASH ".slice:cri-containerd:ab" },
		/* kind, from its host. */
		{ "0::/docker/" CONTAINER "/kubepods/pod" UID "/ab",
		  "pod " UID " /docker/" CONTAINER "/kubepods/pod" UID " nested" },
		{ "0::/" BURSTABLE "d", "" },
		{ "0::/kubepods-burstable.slice:cri-containerd:pod" UID, "" },
	};

	(void)state;
	check(&(struct options){ 0 }, examples, ARRAY_SIZE(examples));
}

static void names_that_a_user_can_choose_count_for_nothing(void **state)
{
	static const struct example examples[] = {
		{ "0::" LOGIN "/slurmstepd.scope/job_1",
		  "unit user@1000.service " LOGIN " user1000" },
		{ "0::" LOGIN "/kubepods/pod" UID, "unit user@1000.service " LOGIN " user1000" },
		{ "0::" LOGIN "/app.slice/" FLUX_JOB, "unit user@1000.service " LOGIN " user1000" },
		{ "0::" LOGIN "/user@990.service/" FLUX_JOB,
		  "unit user@1000.service " LOGIN " user1000" },
		{ "1:name=systemd:" LOGIN "/a.scope\n2:pids:" LOGIN "/slurm/uid_0/job_1",
		  "unit user@1000.service " LOGIN " user1000" },
		{ "0::/hidden/user@1000.service/a.scope",
		  "unit user@1000.service /hidden/user@1000.service user1000" },
		{ "0::/user-1000.slice/session-4.scope",
		  "unit session-4.scope /user-1000.slice/session-4.scope session1000" },
		{ "0::/system.slice/notebook.service/slurmstepd.scope/job_1",
		  "unit notebook.service /system.slice/notebook.service by cgroup" },
		{ "0::/machine.slice/mapped.scope/kubepods/pod" UID,
		  "unit mapped.scope /machine.slice/mapped.scope by cgroup" },
		/* It has gone since the thread was read, so nothing tells whose it was. */
		{ "0::/system.slice/removed.service/slurmstepd.scope/job_1",
		  "unit removed.service /system.slice/removed.service by cgroup" },
		{ "0::/open.service/a.scope", "unit open.service /open.service by cgroup" },
		{ "0::/team.service/a.scope", "unit team.service /team.service by cgroup" },
		{ "0::/wheel.service/a.scope", "unit a.scope /wheel.service/a.scope" },
		/* Whoever is root in a job, a pod or a container. */
		{ "0::/slurmstepd.scope/job_2/step_0/slurmstepd.scope/job_1",
		  "slurm 2 /slurmstepd.scope/job_2" },
		{ "0::/slurmstepd.scope/job_2/kubepods/pod" UID,
		  "slurm 2 /slurmstepd.scope/job_2" },
		POD_IN("/kubepods/", "pod" UID, "/ab/slurmstepd.scope/job_1"),
		POD_IN("/kubepods/", "pod" UID, "/ab/kubepods/pod" HASH),
		{ "0::/docker-" CONTAINER ".scope/slurmstepd.scope/job_1",
		  "unit docker-" CONTAINER ".scope /docker-" CONTAINER ".scope" },
		{ "0::/machine.slice/a.scope/payload/b.service",
		  "unit a.scope /machine.slice/a.scope" },
		{ "0::/lxc.payload.a/system.slice/b.service", "" },
		/* A step that is its user's in one hierarchy of cgroup v1, and root's in another.
		 */
		{ "1:cpuset:/slurm/uid_1000/job_8/step_0/slurm/uid_0/job_1",
		  "slurm 8 /slurm/uid_1000/job_8 by cgroup" },
		{ "1:cpuset:/slurm/uid_1000/job_8/step_0\n2:freezer:/slurm/uid_1000/job_8/step_0",
		  "slurm 8 /slurm/uid_1000/job_8" },
	};

	(void)state;
	check(&(struct options){ 0 }, examples, ARRAY_SIZE(examples));
}

static void a_schedulers_own_manager_gives_a_job_for_each_unit(void **state)
{
	static const struct example examples[] = {
		{ "0::/user@990.service/app.slice/" FLUX_JOB,
		  "unit " FLUX_JOB " /user@990.service/app.slice/" FLUX_JOB },
		/* No system account, but the one that flux.service runs as. */
		{ "0::/user@4000.service/" FLUX_JOB,
		  "unit " FLUX_JOB " /user@4000.service/" FLUX_JOB },
	};

	(void)state;
	check(&(struct options){ 0 }, examples, ARRAY_SIZE(examples));
}

static void a_pattern_trusts_the_place_that_it_names(void **state)
{
	static const char *const patterns[][2] = { { "named", "/^" LOGIN "/run-([0-9]+)/" },
						   { "loose", "/jobid/([^/]+)/" },
						   { "wild", "/^.*/task-([0-9]+)/" } };
	static const struct example examples[] = {
		{ "0::" LOGIN "/run-5.scope", "named 5 " LOGIN "/run-5.scope by cgroup" },
		{ "0::/pbs.service/jobid/7", "loose 7 /pbs.service/jobid/7" },
		{ "0::" LOGIN "/jobid/7", "loose 7 " LOGIN "/jobid/7 claimed1000 since seen" },
		/* It begins at the root, and yet names no place. */
		{ "0::" LOGIN "/task-7", "wild 7 " LOGIN "/task-7 claimed1000 since seen" },
		{ "0::/batch/task-7", "wild 7 /batch/task-7" },
		/* Its user owns the job's cgroup, and has made another inside. */
		{ "0::/batch/task-8/task-7", "wild 8 /batch/task-8 by cgroup" },
		{ "1:name=systemd:" LOGIN "/jobid/7\n2:cpu:/jobid/6", "loose 6 /jobid/6" },
		{ "1:cpuset:/slurm/uid_1000/job_8/step_0/jobid/7",
		  "slurm 8 /slurm/uid_1000/job_8 by cgroup" },
	};
	struct error error;
	struct options *options = options_new(&(struct group_table){ 0 }, &error);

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
		cmocka_unit_test(pods_are_found_with_any_runtime_and_driver),
		cmocka_unit_test(names_that_a_user_can_choose_count_for_nothing),
		cmocka_unit_test(a_schedulers_own_manager_gives_a_job_for_each_unit),
		cmocka_unit_test(a_pattern_trusts_the_place_that_it_names),
		cmocka_unit_test(a_damaged_cgroup_file_is_refused),
		cmocka_unit_test(a_threads_name_does_not_shift_its_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
