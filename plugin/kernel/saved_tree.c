/* SPDX-License-Identifier: MIT */
#include "saved_tree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define INTERFACES "class/net"

/* The longer way up comes first, since it starts and ends as the shorter does. */
static const struct part {
	const char *name;
	const char *way_up;
} parts[] = { { DEVICE_CLASS, "/../.." }, { "class", "/.." } };
enum {
	ONLY_DEVICES,
	ONLY_CLASSES
};

const char *saved_tree_part(const char *root, size_t *length)
{
	*length = strlen(root);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (text_ends_with(root, parts[i].way_up)) {
			*length -= strlen(parts[i].way_up);
			return parts[i].name;
		}
	}
	return "";
}

int saved_tree_map_path(char *path)
{
	char *up = path[0] == '/' ? strstr(path, "/../") : NULL;

	for (size_t i = 0; up && i < ARRAY_SIZE(parts); i++) {
		size_t way = strlen(parts[i].way_up), name = strlen(parts[i].name);
		const char *below;

		if (strncmp(up, parts[i].way_up, way) != 0 || up[way] != '/')
			continue;
		below = up + way + 1;
		if (strncmp(below, parts[i].name, name) != 0 || below[name] != '/')
			return -ENOENT;
		memmove(up, below + name, strlen(below + name) + 1);
		break;
	}
	return 0;
}

static bool has_directory(const char *parent, const char *name)
{
	struct sysfs_dir dir = sysfs_dir_under(parent, name);

	return sysfs_exists(&dir, "");
}

/* What the entries of a directory turn out to be. */
struct survey {
	const char *path;
	bool has_device;
	unsigned int trees;
	char tree[PATH_MAX];
};

static int survey_entry(void *arg, const char *name, uint64_t inode)
{
	static const char *const tops[] = { "", "/sys" };
	struct survey *survey = arg;
	struct sysfs_dir dir = sysfs_dir_under(survey->path, "");
	char path[PATH_MAX];

	(void)inode;
	/* A link that was copied without its target still shows where it was. */
	if (sysfs_read_whole_link(&dir, name, path, sizeof(path)) == 0)
		survey->has_device |= strstr(path, "/infiniband/") != NULL;
	text_format(path, sizeof(path), "%s/%s", survey->path, name);
	survey->has_device |= has_directory(path, "ports");
	for (size_t i = 0; i < ARRAY_SIZE(tops); i++) {
		if (text_format(path, sizeof(path), "%s/%s%s", survey->path, name, tops[i]) &&
		    has_directory(path, DEVICE_CLASS)) {
			text_copy(survey->tree, sizeof(survey->tree), path);
			survey->trees++;
		}
	}
	return 0;
}

static int append(char root[PATH_MAX], const char *end, struct error *error)
{
	size_t length = strlen(root);

	if (text_copy(root + length, PATH_MAX - length, end))
		return 0;
	return error_set(error, "\"%.300s\": %s", root, errno_text(-ENAMETOOLONG));
}

static int move_to_root(char root[PATH_MAX], struct error *error)
{
	struct sysfs_dir dir = sysfs_dir_under(root, "");
	struct survey survey = { .path = root };
	char end[32];

	if (has_directory(root, "class"))
		return 0;
	if (has_directory(root, "sys/class"))
		return append(root, root[1] ? "/sys" : "sys", error);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		text_format(end, sizeof(end), "/%s", parts[i].name);
		if (text_ends_with(root, end)) {
			root[MAX_OF(strlen(root) - strlen(end), 1)] = '\0';
			return 0;
		}
	}
	/* Looking into a live file would ask its driver. */
	if (sysfs_is_mounted_at(root))
		return 0;
	if (has_directory(root, "ports"))
		return error_set(
			error, "\"%.300s\" is one device; name the directory that holds it", root);
	sysfs_list(&dir, survey_entry, &survey);
	if (survey.has_device)
		return append(root, parts[ONLY_DEVICES].way_up, error);
	if (has_directory(root, "infiniband"))
		return append(root, parts[ONLY_CLASSES].way_up, error);
	if (survey.trees > 1)
		return error_set(error,
				 "\"%.300s\" holds %u saved trees; name one, such as \"%.300s\"",
				 root, survey.trees, survey.tree);
	/* With nothing in it, it is a host whose devices are yet to come. */
	if (survey.trees)
		text_copy(root, PATH_MAX, survey.tree);
	return 0;
}

int saved_tree_find_root(const char *given, char root[PATH_MAX], struct error *error)
{
	struct sysfs_dir dir = sysfs_dir_under(root, "");
	struct stat status;

	if (!realpath(given, root))
		return error_set(error, "\"%.300s\": %s", given, errno_text(-errno));
	if (stat(root, &status) || !S_ISDIR(status.st_mode))
		return error_set(error, "\"%.300s\" is not a directory", given);
	if (move_to_root(root, error))
		return -EINVAL;
	if (sysfs_exists(&dir, SAVED_TREE_UNFINISHED))
		return error_set(error, "\"%.300s\" is a snapshot that was not finished", given);
	return 0;
}

void saved_tree_read_netdev(const struct sysfs_dir *port, char name[NETDEV_NAME_SIZE])
{
	char text[2 * NETDEV_NAME_SIZE];

	if (sysfs_read_text(port, SAVED_NETDEV, text, sizeof(text)) || strchr(text, '/') ||
	    !text_copy(name, NETDEV_NAME_SIZE, text))
		name[0] = '\0';
}

/* The links driver and physfn are not among these: they tell all by being there. */
enum gap {
	GAP_DEVICE,
	GAP_FUNCTION,
	GAP_INTERFACE,
	GAP_MASTER,
	GAP_COUNT
};

static const char *const costs[GAP_COUNT] = {
	[GAP_DEVICE] = "nothing of that device can be read",
	[GAP_FUNCTION] =
		"that device's driver, NUMA node and interface may be missing, and a virtual function passes for a physical one",
	[GAP_INTERFACE] = "that interface's speed, MTU and bond may be missing",
	[GAP_MASTER] = "a bond is taken for one of its members",
};

struct review {
	struct sysfs_dir root;
	/* Of the device that is being looked at. */
	char own_interfaces[PATH_MAX];
	unsigned int counts[GAP_COUNT];
	char examples[GAP_COUNT][400];
};

static bool finds_gap(struct review *review, enum gap gap, const char *parent, const char *name,
		      const char *below)
{
	char path[PATH_MAX], target[PATH_MAX];

	text_format(path, sizeof(path), "%s/%s%s", parent, name, below);
	if (sysfs_read_whole_link(&review->root, path, target, sizeof(target)) ||
	    has_directory(review->root.base, path))
		return false;
	/* The first by name, so that the message does not depend on the file system. */
	if (review->counts[gap]++ == 0 || strcmp(path, review->examples[gap]) < 0)
		text_format(review->examples[gap], sizeof(review->examples[gap]), "%s -> %s", path,
			    target);
	return true;
}

static bool finds_gap_in_class(struct review *review, const char *interface)
{
	return finds_gap(review, GAP_INTERFACE, INTERFACES, interface, "") ||
	       finds_gap(review, GAP_MASTER, INTERFACES, interface, "/master");
}

static int review_interface(void *arg, const char *name, uint64_t inode)
{
	struct review *review = arg;

	(void)inode;
	if (!finds_gap_in_class(review, name))
		finds_gap(review, GAP_MASTER, review->own_interfaces, name, "/master");
	return 0;
}

static int review_device(void *arg, const char *name, uint64_t inode)
{
	struct review *review = arg;
	struct sysfs_dir interfaces = sysfs_dir_under(review->root.base, review->own_interfaces);
	char path[PATH_MAX], parent[NAME_MAX + 1];

	(void)inode;
	if (finds_gap(review, GAP_DEVICE, DEVICE_CLASS, name, "") ||
	    finds_gap(review, GAP_FUNCTION, DEVICE_CLASS, name, "/device"))
		return 0;
	text_format(review->own_interfaces, PATH_MAX, DEVICE_CLASS "/%s/device/net", name);
	sysfs_list(&interfaces, review_interface, review);
	/* A software device names its interface. */
	text_format(path, sizeof(path), DEVICE_CLASS "/%s/parent", name);
	if (sysfs_read_text(&review->root, path, parent, sizeof(parent)) == 0)
		finds_gap_in_class(review, parent);
	return 0;
}

void saved_tree_review(const char *root, void (*tell)(void *arg, const char *text), void *arg)
{
	struct review review = { .root = sysfs_dir_under(root, "") };
	struct sysfs_dir devices = sysfs_dir_under(root, DEVICE_CLASS);

	sysfs_list(&devices, review_device, &review);
	for (enum gap gap = 0; gap < GAP_COUNT; gap++) {
		struct error sentence;
		char others[48] = "";

		if (!review.counts[gap])
			continue;
		if (review.counts[gap] > 1)
			text_format(others, sizeof(others), " (and of %u like it)",
				    review.counts[gap] - 1);
		error_set(
			&sentence,
			"the saved tree lacks the target of the link %s%s, so %s; rdmastat snapshot saves a whole tree",
			review.examples[gap], others, costs[gap]);
		tell(arg, sentence.text);
	}
}
