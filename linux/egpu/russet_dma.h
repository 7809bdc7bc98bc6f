/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef RUSSET_DMA_H
#define RUSSET_DMA_H

#include <linux/dma-map-ops.h>
#include <linux/pci.h>
#include <linux/spinlock.h>

#include "mailbox.h"

/* One passed-through device. It lives until the device is removed. */
struct russet_device {
	/* A copy for each device, so that the hooks find the rest without a search. */
	struct dma_map_ops ops;
	struct pci_dev *pci;
	int mailbox;
	/* Guards the batch. Taken with interrupts off. */
	raw_spinlock_t lock;
	struct mailbox_entry *batch;
};

extern const struct dma_map_ops russet_dma_ops;

void russet_nvidia_init(void);

#endif
