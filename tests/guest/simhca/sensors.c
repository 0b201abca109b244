// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A card's temperatures in hwmon. The models are mlx5's hwmon.c and bnxt_hwmon.c. */
#include "card.h"

static const char *const file_names[] = {
	[hwmon_temp_input] = "input",
	[hwmon_temp_max] = "max",
	[hwmon_temp_crit] = "crit",
	[hwmon_temp_emergency] = "emergency",
	[hwmon_temp_highest] = "highest",
	[hwmon_temp_label] = "label",
	[hwmon_temp_reset_history] = "reset_history",
};

/* The description decides which files there are, and only it can give a label. */
int sim_set_sensor(struct sim_card *card, unsigned int number, const char *file, const char *value)
{
	struct sim_sensor *sensor = &card->sensors[number];
	unsigned int kind = 0;

	while (!file_names[kind] || strcmp(file_names[kind], file))
		if (++kind == ARRAY_SIZE(file_names))
			return -ENOENT;
	if (!card->adapter)
		sensor->files |= BIT(kind);
	else if (kind == hwmon_temp_label || !(sensor->files & BIT(kind)))
		return -ENOENT;
	if (kind != hwmon_temp_label)
		return kstrtoint(value, 10, &sensor->values[kind]);
	sensor->label = value;
	return 0;
}

static umode_t is_visible(const void *card, enum hwmon_sensor_types type, u32 kind, int number)
{
	return kind == hwmon_temp_reset_history ? 0200 : 0444;
}

static int read_value(struct device *hwmon, enum hwmon_sensor_types type, u32 kind, int number,
		      long *value)
{
	struct sim_card *card = dev_get_drvdata(hwmon);

	atomic_inc(&card->sensor_reads);
	atomic_inc(&card->waiting);
	wait_event_idle(card->released, !READ_ONCE(card->hang_sensors));
	atomic_dec(&card->waiting);
	*value = READ_ONCE(card->sensors[number].values[kind]);
	return READ_ONCE(card->fail_sensors) ? -EIO : 0;
}

static int read_label(struct device *hwmon, enum hwmon_sensor_types type, u32 kind, int number,
		      const char **label)
{
	struct sim_card *card = dev_get_drvdata(hwmon);

	*label = card->sensors[number].label;
	return 0;
}

static int reset_history(struct device *hwmon, enum hwmon_sensor_types type, u32 kind, int number,
			 long value)
{
	struct sim_card *card = dev_get_drvdata(hwmon);
	int *values = card->sensors[number].values;

	atomic_inc(&card->sensor_writes);
	WRITE_ONCE(values[hwmon_temp_highest], READ_ONCE(values[hwmon_temp_input]));
	return 0;
}

static const struct hwmon_ops sensor_ops = {
	.is_visible = is_visible,
	.read = read_value,
	.read_string = read_label,
	.write = reset_history,
};

int sim_sensors_add(struct sim_card *card)
{
	struct device *hwmon;
	unsigned int number;

	if (!card->sensors[0].files)
		return 0;
	for (number = 0; number < SIM_SENSORS; number++)
		card->sensor_files[number] = card->sensors[number].files;
	card->channel.type = hwmon_temp;
	card->channel.config = card->sensor_files;
	card->channels[0] = &card->channel;
	card->chip.ops = &sensor_ops;
	card->chip.info = card->channels;
	hwmon = hwmon_device_register_with_info(card->adapter, card->hwmon_name, card, &card->chip,
						NULL);
	if (IS_ERR(hwmon))
		return PTR_ERR(hwmon);
	card->hwmon = hwmon;
	return 0;
}

void sim_sensors_remove(struct sim_card *card)
{
	WRITE_ONCE(card->hang_sensors, false);
	wake_up_all(&card->released);
	if (card->hwmon)
		hwmon_device_unregister(card->hwmon);
}
