// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The cable: a debugfs file from which one process reads the MADs that leave a device, and into
 * which it writes those that arrive. Neither call blocks, so the device can always be removed.
 */
#include "simhca.h"

#include <linux/debugfs.h>
#include <linux/poll.h>
#include <rdma/ib_smi.h>

/* Beyond this, a reader has stopped, and packets are lost. */
#define MAX_UNREAD 8192

struct unread_packet {
	struct list_head node;
	struct wire_packet packet;
};

/* A sender of an SMP to its own port. */
struct waiter {
	struct list_head node;
	u32 ticket;
	struct ib_mad *reply;
	bool is_done, is_refused;
};

/* Not in the device, which may go while a reader still polls. */
static DECLARE_WAIT_QUEUE_HEAD(readers);

void sim_wire_init(struct sim_wire *wire)
{
	INIT_LIST_HEAD(&wire->unread);
	INIT_LIST_HEAD(&wire->waiters);
}

void sim_wire_close(struct sim_device *sim)
{
	struct unread_packet *unread, *next;

	spin_lock_irq(&sim->lock);
	sim->wire.is_open = false;
	list_for_each_entry_safe(unread, next, &sim->wire.unread, node)
		kfree(unread);
	INIT_LIST_HEAD(&sim->wire.unread);
	sim->wire.unread_count = 0;
	spin_unlock_irq(&sim->lock);
	wake_up_all(&sim->released);
}

bool sim_wire_send(struct sim_device *sim, const struct wire_packet *packet)
{
	struct unread_packet *unread;

	if (!sim->wire.is_open || sim->wire.unread_count == MAX_UNREAD)
		return false;
	unread = kmalloc(sizeof(*unread), GFP_ATOMIC | __GFP_NOWARN);
	if (!unread)
		return false;
	unread->packet = *packet;
	unread->packet.sent_ns = ktime_get_ns();
	list_add_tail(&unread->node, &sim->wire.unread);
	sim->wire.unread_count++;
	wake_up_interruptible(&readers);
	return true;
}

/* The sender sleeps, as in a command to firmware. A refusal fails the send, as on qib. */
int sim_wire_ask_own_port(struct sim_device *sim, u32 port, const struct ib_mad *in,
			  struct ib_mad *out)
{
	struct wire_packet packet = { .port = port, .far_lid = be16_to_cpu(IB_LID_PERMISSIVE) };
	struct waiter waiter = { .reply = out };
	struct sim_wire *wire = &sim->wire;
	bool was_sent;

	if (!READ_ONCE(wire->is_open))
		return IB_MAD_RESULT_SUCCESS;
	memcpy(packet.mad, in, sizeof(packet.mad));
	spin_lock_irq(&sim->lock);
	waiter.ticket = packet.ticket = ++wire->last_ticket;
	list_add(&waiter.node, &wire->waiters);
	was_sent = sim_wire_send(sim, &packet);
	spin_unlock_irq(&sim->lock);

	if (was_sent)
		wait_event_killable(sim->released,
				    READ_ONCE(waiter.is_done) || !READ_ONCE(wire->is_open));
	spin_lock_irq(&sim->lock);
	list_del(&waiter.node);
	spin_unlock_irq(&sim->lock);
	if (!waiter.is_done || waiter.is_refused)
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static void answer_waiter(struct sim_device *sim, const struct wire_packet *packet)
{
	struct waiter *waiter;

	list_for_each_entry(waiter, &sim->wire.waiters, node) {
		if (waiter->ticket != packet->ticket)
			continue;
		memcpy(waiter->reply, packet->mad, sizeof(packet->mad));
		waiter->is_refused = packet->is_refused;
		WRITE_ONCE(waiter->is_done, true);
		wake_up_all(&sim->released);
	}
}

static int wire_open(struct inode *inode, struct file *file)
{
	struct sim_device *sim = inode->i_private;
	bool was_open;

	file->private_data = sim;
	spin_lock_irq(&sim->lock);
	was_open = sim->wire.is_open;
	sim->wire.is_open = true;
	spin_unlock_irq(&sim->lock);
	return was_open ? -EBUSY : nonseekable_open(inode, file);
}

/* Of all the file's calls, only this one still comes once the device is gone. */
static int wire_release(struct inode *inode, struct file *file)
{
	if (!debugfs_file_get(file->f_path.dentry)) {
		sim_wire_close(file->private_data);
		debugfs_file_put(file->f_path.dentry);
	}
	return 0;
}

static struct unread_packet *take_unread(struct sim_device *sim)
{
	struct unread_packet *unread;

	spin_lock_irq(&sim->lock);
	unread = list_first_entry_or_null(&sim->wire.unread, struct unread_packet, node);
	if (unread) {
		list_del(&unread->node);
		sim->wire.unread_count--;
	}
	spin_unlock_irq(&sim->lock);
	return unread;
}

/* Gives as many whole packets as there are and as fit. */
static ssize_t wire_read(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	struct unread_packet *unread;
	size_t length = 0;

	while (size - length >= sizeof(unread->packet) &&
	       (unread = take_unread(file->private_data))) {
		bool failed =
			copy_to_user(buffer + length, &unread->packet, sizeof(unread->packet));

		kfree(unread);
		if (failed)
			return -EFAULT;
		length += sizeof(struct wire_packet);
	}
	return length ? length : -EAGAIN;
}

/* Takes one packet. It fails with EAGAIN while the QP has no receive posted. */
static ssize_t wire_write(struct file *file, const char __user *buffer, size_t size, loff_t *offset)
{
	struct sim_device *sim = file->private_data;
	struct wire_packet packet;
	int err = 0;

	if (size != sizeof(packet))
		return -EINVAL;
	if (copy_from_user(&packet, buffer, size))
		return -EFAULT;
	if (!packet.port || packet.port > sim->config.ports || packet.qp > 1)
		return -EINVAL;
	spin_lock_irq(&sim->lock);
	if (packet.ticket)
		answer_waiter(sim, &packet);
	else
		err = sim_receive_mad(sim, &packet);
	spin_unlock_irq(&sim->lock);
	return err ? err : size;
}

static __poll_t wire_poll(struct file *file, poll_table *table)
{
	struct sim_device *sim = file->private_data;

	poll_wait(file, &readers, table);
	return READ_ONCE(sim->wire.unread_count) ? EPOLLIN | EPOLLRDNORM : 0;
}

const struct file_operations sim_wire_fops = {
	.owner = THIS_MODULE,
	.open = wire_open,
	.poll = wire_poll,
	.read = wire_read,
	.release = wire_release,
	.write = wire_write,
};
