// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An optional workaround. NVIDIA's unified memory asks for system memory in
 * 2 MiB pages, and fails when their bus addresses are not aligned to that.
 * A probe turns each such request into one for the default page size.
 * It has not been tried with NVIDIA's driver.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

#include "russet_dma.h"

static bool nvidia_small_pages;
module_param(nvidia_small_pages, bool, 0444);
MODULE_PARM_DESC(nvidia_small_pages, "Keep NVIDIA's driver from needing 2 MiB bus alignment");

/* The start of UvmGpuAllocInfo. Older releases have a page size of only 32 bits. */
struct allocation {
	u64 physical_offset;
	u32 page_size_low;
};

#define ALLOCATION_ARGUMENT	3
#define DEFAULT_PAGE_SIZE	0

static int before_allocation(struct kprobe *probe, struct pt_regs *registers)
{
	struct allocation *allocation = (void *)regs_get_kernel_argument(registers, ALLOCATION_ARGUMENT);

	if (allocation)
		allocation->page_size_low = DEFAULT_PAGE_SIZE;
	return 0;
}

static DEFINE_MUTEX(probe_lock);
static struct kprobe probe;
static bool is_probing;

static void set_probing(bool is_wanted)
{
	guard(mutex)(&probe_lock);

	if (is_probing && !is_wanted) {
		unregister_kprobe(&probe);
		is_probing = false;
	} else if (is_wanted && !is_probing) {
		probe = (struct kprobe){
			.symbol_name = "nvUvmInterfaceMemoryAllocSys",
			.pre_handler = before_allocation,
		};
		is_probing = !register_kprobe(&probe);
		pr_info("russet_dma: the alignment workaround is %s\n",
			is_probing ? "on" : "off: NVIDIA's driver is not loaded, or cannot be probed");
	}
}

static int on_module_event(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (!strcmp(module->name, "nvidia") && state != MODULE_STATE_COMING)
		set_probing(state == MODULE_STATE_LIVE);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = on_module_event };

void russet_nvidia_init(void)
{
	if (nvidia_small_pages && !register_module_notifier(&module_notifier))
		set_probing(true);
}
