// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Finds the devices that `russet egpu serve` passes through, and takes over
 * their DMA. The module cannot be unloaded: drivers keep its hooks and its
 * bus addresses.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "russet_dma.h"

#ifndef CONFIG_ARCH_HAS_DMA_OPS
#ifndef CONFIG_DMA_OPS
#error "This kernel lacks CONFIG_ARCH_HAS_DMA_OPS (on arm64, CONFIG_XEN selects it). Use window mode."
#endif
#endif

static bool is_ours(struct device *dev)
{
	return dev->dma_ops && dev->dma_ops->map_sg == russet_dma_ops.map_sg;
}

static int find_mailbox(struct pci_dev *pci)
{
	int at = pci->cfg_size - MAILBOX_BYTES;
	u32 header = 0, magic = 0;

	/* Reading an unknown register of another device could have effects. */
	if (!pci_find_ext_capability(pci, PCI_EXT_CAP_ID_VNDR) &&
	    !pci_find_capability(pci, PCI_CAP_ID_VNDR))
		return 0;

	pci_read_config_dword(pci, at + MAILBOX_HEADER, &header);
	pci_read_config_dword(pci, at + MAILBOX_MAGIC, &magic);
	return header == MAILBOX_HEADER_VALUE && magic == MAILBOX_MAGIC_VALUE ? at : 0;
}

static void free_device(struct russet_device *device)
{
	free_page((unsigned long)device->batch);
	kfree(device);
}

static int announce(struct russet_device *device)
{
	struct pci_dev *pci = device->pci;
	u64 batch = virt_to_phys(device->batch);
	u32 status = EIO;

	pci_write_config_dword(pci, device->mailbox + MAILBOX_BATCH_LOW, lower_32_bits(batch));
	pci_write_config_dword(pci, device->mailbox + MAILBOX_BATCH_HIGH, upper_32_bits(batch));
	pci_write_config_dword(pci, device->mailbox + MAILBOX_ANNOUNCE, 1);
	pci_read_config_dword(pci, device->mailbox + MAILBOX_STATUS, &status);
	return status ? -EIO : 0;
}

/* The device must have no driver, and be unable to get one meanwhile. */
static void adopt(struct pci_dev *pci)
{
	int mailbox = find_mailbox(pci);
	struct russet_device *device;

	BUILD_BUG_ON(MAILBOX_MAX_ENTRIES * sizeof(struct mailbox_entry) > PAGE_SIZE);

	if (!mailbox || is_ours(&pci->dev))
		return;
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return;
	device->ops = russet_dma_ops;
	device->pci = pci;
	device->mailbox = mailbox;
	raw_spin_lock_init(&device->lock);
	device->batch = (void *)get_zeroed_page(GFP_KERNEL);

	if (!device->batch || announce(device)) {
		pci_err(pci, "russet_dma: cannot take over DMA; see the server's log\n");
		free_device(device);
		return;
	}
	set_dma_ops(&pci->dev, &device->ops);
	pci_info(pci, "russet_dma: DMA goes through the host's mapper\n");
}

static int on_bus_event(struct notifier_block *block, unsigned long event, void *data)
{
	struct device *dev = data;

	if (event == BUS_NOTIFY_ADD_DEVICE) {
		adopt(to_pci_dev(dev));
	} else if (event == BUS_NOTIFY_REMOVED_DEVICE && is_ours(dev)) {
		struct russet_device *device = (void *)container_of(dev->dma_ops, struct russet_device, ops);

		set_dma_ops(dev, NULL);
		free_device(device);
	}
	return NOTIFY_DONE;
}

static struct notifier_block bus_notifier = { .notifier_call = on_bus_event };

/* A driver that came first has had its DMA refused, so it starts again. */
static void adopt_present(struct pci_dev *pci)
{
	if (!find_mailbox(pci) || is_ours(&pci->dev))
		return;

	device_release_driver(&pci->dev);
	device_lock(&pci->dev);
	if (pci->dev.driver)
		pci_err(pci, "russet_dma: a driver is in the way; load this module first\n");
	else
		adopt(pci);
	device_unlock(&pci->dev);
	if (device_attach(&pci->dev) < 0)
		pci_warn(pci, "russet_dma: the driver did not start\n");
}

static int __init russet_dma_init(void)
{
	struct pci_dev *pci = NULL;
	int error = bus_register_notifier(&pci_bus_type, &bus_notifier);

	if (error)
		return error;
	russet_nvidia_init();
	for_each_pci_dev(pci)
		adopt_present(pci);
	return 0;
}
module_init(russet_dma_init);

MODULE_DESCRIPTION("Guest DMA for devices that Russet passes through");
MODULE_LICENSE("Dual MIT/GPL");
