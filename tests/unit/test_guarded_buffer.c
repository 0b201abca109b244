/* SPDX-License-Identifier: MIT */
/* The lab's kernels check the size of ethtool's replies, so another call plays the older kernel. */
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/guarded_buffer.h"
#include "support/check.h"

static void test_a_kernel_that_writes_too_much_is_stopped_at_the_end(void **state)
{
	struct guarded_buffer buffer = { 0 };
	int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	(void)state;
	for (size_t size = 100; size < 1000000; size *= 7) {
		char *bytes = guarded_buffer_reserve(&buffer, size);

		assert_non_null(bytes);
		assert_in_range(buffer.size, size, size + (size_t)getpagesize());
		assert_ptr_equal(guarded_buffer_reserve(&buffer, size - 1), bytes);
		/* Not read(), whose size the sanitizer and the C library would check first. */
		assert_int_equal(syscall(SYS_read, zeros, bytes, 3 * buffer.size), buffer.size);
		assert_int_equal(syscall(SYS_read, zeros, bytes + buffer.size, 1), -1);
		assert_int_equal(errno, EFAULT);
	}
	guarded_buffer_release(&buffer);
	close(zeros);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_kernel_that_writes_too_much_is_stopped_at_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
