/* SPDX-License-Identifier: MIT */
#include "pci.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#define HEX "[0-9a-f]"
#define FILE_SIZE 4096
#define WORD_SIZE 64
#define MAX_GIGATRANSFERS 1024
#define MAX_LANES 32
/* X86_FEATURE_HYPERVISOR, as a processor's module alias lists it. */
#define HYPERVISOR_FEATURE ",009F"

bool pci_is_address(const char *text)
{
	/* Behind Intel's VMD, the domain has five digits. */
	return fnmatch(HEX HEX HEX HEX "?(" HEX "):" HEX HEX ":" HEX HEX ".[0-7]", text,
		       FNM_EXTMATCH) == 0;
}

bool pci_read_address(const struct sysfs_dir *dir, const char *path, char address[PCI_ADDRESS_SIZE])
{
	return sysfs_read_link(dir, path, address, PCI_ADDRESS_SIZE) == 0 &&
	       pci_is_address(address);
}

uint64_t pci_read_vendor(const struct sysfs_dir *function)
{
	uint64_t vendor;

	return sysfs_read_number(function, "vendor", &vendor) ? 0 : vendor;
}

bool pci_is_suspended(const struct sysfs_dir *function)
{
	char status[WORD_SIZE];

	return sysfs_read_text(function, "power/runtime_status", status, sizeof(status)) == 0 &&
	       (strcmp(status, "suspended") == 0 || strcmp(status, "suspending") == 0);
}

/* By hand, because strtod() would follow the host's locale. */
uint32_t pci_parse_speed(const char *text)
{
	uint32_t whole = 0, tenths = 0;

	for (; isdigit((unsigned char)*text) && whole <= MAX_GIGATRANSFERS; text++)
		whole = whole * 10 + (uint32_t)(*text - '0');
	if (text[0] == '.' && isdigit((unsigned char)text[1])) {
		tenths = (uint32_t)(text[1] - '0');
		text += 2;
	}
	if (whole > MAX_GIGATRANSFERS || strncmp(text, " GT/s", strlen(" GT/s")) != 0)
		return 0;
	return whole * 1000 + tenths * 100;
}

static struct pci_mode read_mode(const struct sysfs_dir *function, const char *speed_file,
				 const char *width_file)
{
	struct pci_mode mode = { 0 };
	char text[WORD_SIZE];
	uint64_t lanes;

	if (sysfs_read_text(function, speed_file, text, sizeof(text)) == 0)
		mode.megatransfers = pci_parse_speed(text);
	/* An unknown width is 0 or 255, and a function that has left the bus gives 63. */
	if (sysfs_read_number(function, width_file, &lanes) == 0 && lanes <= MAX_LANES)
		mode.lanes = (uint32_t)lanes;
	return mode;
}

struct pci_mode pci_read_current_mode(const struct sysfs_dir *function)
{
	return read_mode(function, "current_link_speed", "current_link_width");
}

struct pci_mode pci_read_best_mode(const struct sysfs_dir *function)
{
	return read_mode(function, "max_link_speed", "max_link_width");
}

uint64_t pci_bandwidth(struct pci_mode mode)
{
	uint64_t raw = (uint64_t)mode.megatransfers * mode.lanes * 1000000;

	if (mode.megatransfers < 8000)
		return raw * 8 / 10;
	return mode.megatransfers < 64000 ? raw * 128 / 130 : raw;
}

static const struct {
	const char *file;
	const char *total;
} error_files[] = {
	[AER_CORRECTABLE] = { "aer_dev_correctable", "TOTAL_ERR_COR " },
	[AER_NONFATAL] = { "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL " },
	[AER_FATAL] = { "aer_dev_fatal", "TOTAL_ERR_FATAL " },
};

/* The other lines do not add up to it: one error can have several causes. */
int pci_parse_errors(const char *text, enum aer_severity severity, uint64_t *total)
{
	const char *found = strstr(text, error_files[severity].total);
	char number[WORD_SIZE];

	if (!found)
		return -ENODATA;
	text_copy(number, sizeof(number), found + strlen(error_files[severity].total));
	number[strcspn(number, "\r\n")] = '\0';
	return sysfs_parse_number(number, total);
}

int pci_read_errors(const struct sysfs_dir *function, enum aer_severity severity, uint64_t *total)
{
	char text[FILE_SIZE];
	int status = sysfs_read_text(function, error_files[severity].file, text, sizeof(text));

	return status ? status : pci_parse_errors(text, severity, total);
}

static const struct {
	const char *vendor;
	const char *product;
} virtual_machines[] = {
	{ "QEMU", "*" },
	{ "Xen", "*" },
	{ "VMware*", "*" },
	{ "*", "KVM*" },
	{ "*", "OpenStack*" },
	{ "Microsoft Corporation", "Virtual Machine" },
	{ "Google", "Google Compute Engine" },
	{ "Amazon EC2", "!(*.metal*)" },
};

/* An x86 processor says so itself. Elsewhere there is only the name in the firmware's tables. */
bool pci_bus_is_virtual(const struct sysfs_dir *root)
{
	char alias[FILE_SIZE], vendor[WORD_SIZE], product[WORD_SIZE];

	if (sysfs_read_text(root, "devices/system/cpu/modalias", alias, sizeof(alias)) == 0 &&
	    fnmatch("cpu:type:x86,*", alias, 0) == 0)
		return strstr(alias, HYPERVISOR_FEATURE);
	if (sysfs_read_text(root, "class/dmi/id/sys_vendor", vendor, sizeof(vendor)) ||
	    sysfs_read_text(root, "class/dmi/id/product_name", product, sizeof(product)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(virtual_machines); i++)
		if (fnmatch(virtual_machines[i].vendor, vendor, 0) == 0 &&
		    fnmatch(virtual_machines[i].product, product, FNM_EXTMATCH) == 0)
			return true;
	return false;
}
