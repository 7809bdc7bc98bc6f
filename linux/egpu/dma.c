// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The DMA hooks. They ask the server for bus addresses and hold no policy.
 *
 * Drivers call them from any context, so they never sleep (but where the
 * caller's gfp allows it), and a failure is only ever an error code. Memory is
 * coherent, so there is nothing to sync.
 */
#include <linux/mm.h>
#include <linux/scatterlist.h>

#include "russet_dma.h"

static struct russet_device *device_of(struct device *dev)
{
	return (void *)container_of(dev->dma_ops, struct russet_device, ops);
}

static void fill(struct mailbox_entry *entry, u16 operation, u64 address, size_t length)
{
	entry->address = cpu_to_le64(address);
	/* The server refuses an empty entry. */
	entry->length = cpu_to_le32(length <= U32_MAX ? length : 0);
	entry->operation = cpu_to_le16(operation);
	/* This stays if the server is dead. */
	entry->status = cpu_to_le16(EIO);
}

/* The write returns when the server has answered every entry. */
static void ring(struct russet_device *device, unsigned int count)
{
	mb(); /* The server reads the batch during the write, */
	pci_write_config_dword(device->pci, device->mailbox + MAILBOX_DOORBELL, count);
	mb(); /* and has written its answers by the end of it. */
}

static dma_addr_t answer(const struct mailbox_entry *entry)
{
	return entry->status ? DMA_MAPPING_ERROR : le64_to_cpu(entry->address);
}

static dma_addr_t request(struct device *dev, u16 operation, u64 address, size_t length)
{
	struct russet_device *device = device_of(dev);
	unsigned long flags;
	dma_addr_t bus;

	raw_spin_lock_irqsave(&device->lock, flags);
	fill(device->batch, operation, address, length);
	ring(device, 1);
	bus = answer(device->batch);
	raw_spin_unlock_irqrestore(&device->lock, flags);
	return bus;
}

static bool is_reachable(dma_addr_t bus, size_t length, u64 mask)
{
	return bus != DMA_MAPPING_ERROR && bus + length - 1 <= mask;
}

static void unmap_one(struct device *dev, dma_addr_t bus, size_t length,
		      enum dma_data_direction direction, unsigned long attrs)
{
	if (bus != DMA_MAPPING_ERROR)
		request(dev, MAILBOX_UNMAP, bus, length);
}

static dma_addr_t map_below(struct device *dev, phys_addr_t address, size_t length, u64 mask)
{
	dma_addr_t bus = request(dev, MAILBOX_MAP, address, length);

	if (is_reachable(bus, length, mask))
		return bus;
	unmap_one(dev, bus, length, DMA_BIDIRECTIONAL, 0);
	dev_warn_ratelimited(dev, "russet_dma: the host did not map %zu bytes\n", length);
	return DMA_MAPPING_ERROR;
}

#ifdef HAVE_MAP_PHYS
static dma_addr_t map_one(struct device *dev, phys_addr_t address, size_t length,
			  enum dma_data_direction direction, unsigned long attrs)
{
	return map_below(dev, address, length, dma_get_mask(dev));
}
#else
static dma_addr_t map_one(struct device *dev, struct page *page, unsigned long offset,
			  size_t length, enum dma_data_direction direction, unsigned long attrs)
{
	return map_below(dev, page_to_phys(page) + offset, length, dma_get_mask(dev));
}
#endif

static void unmap_list(struct device *dev, struct scatterlist *sg, int count,
		       enum dma_data_direction direction, unsigned long attrs)
{
	struct russet_device *device = device_of(dev);

	while (count) {
		unsigned int filled = 0;
		unsigned long flags;

		raw_spin_lock_irqsave(&device->lock, flags);
		for (; count && filled < MAILBOX_MAX_ENTRIES; count--, sg = sg_next(sg))
			if (sg_dma_address(sg) != DMA_MAPPING_ERROR)
				fill(&device->batch[filled++], MAILBOX_UNMAP,
				     sg_dma_address(sg), sg_dma_len(sg));
		if (filled)
			ring(device, filled);
		raw_spin_unlock_irqrestore(&device->lock, flags);
	}
}

static int map_list(struct device *dev, struct scatterlist *list, int count,
		    enum dma_data_direction direction, unsigned long attrs)
{
	struct russet_device *device = device_of(dev);
	struct scatterlist *next = list, *sg;
	bool is_whole = true;
	int done = 0;

	while (done < count && is_whole) {
		int i, size = min(count - done, MAILBOX_MAX_ENTRIES);
		unsigned long flags;

		raw_spin_lock_irqsave(&device->lock, flags);
		for_each_sg(next, sg, size, i)
			fill(&device->batch[i], MAILBOX_MAP, sg_phys(sg), sg->length);
		ring(device, size);
		for_each_sg(next, sg, size, i) {
			sg_dma_address(sg) = answer(&device->batch[i]);
			sg_dma_len(sg) = sg->length;
			is_whole &= is_reachable(sg_dma_address(sg), sg->length, dma_get_mask(dev));
		}
		raw_spin_unlock_irqrestore(&device->lock, flags);
		next = sg;
		done += size;
	}
	if (is_whole)
		return count;
	unmap_list(dev, list, done, direction, attrs);
	return -ENOMEM;
}

static struct page *alloc_mapped_pages(struct device *dev, size_t size, dma_addr_t *bus,
				       enum dma_data_direction direction, gfp_t gfp)
{
	/* The host chooses the bus address, so any zone will do. */
	struct page *pages = alloc_pages((gfp & ~GFP_ZONEMASK) | __GFP_ZERO, get_order(size));

	if (!pages)
		return NULL;
	*bus = map_below(dev, page_to_phys(pages), PAGE_ALIGN(size), dev->coherent_dma_mask);
	if (*bus != DMA_MAPPING_ERROR)
		return pages;
	__free_pages(pages, get_order(size));
	return NULL;
}

static void free_mapped_pages(struct device *dev, size_t size, struct page *pages, dma_addr_t bus,
			      enum dma_data_direction direction)
{
	unmap_one(dev, bus, PAGE_ALIGN(size), direction, 0);
	__free_pages(pages, get_order(size));
}

static void *alloc_coherent(struct device *dev, size_t size, dma_addr_t *bus, gfp_t gfp,
			    unsigned long attrs)
{
	struct page *pages = alloc_mapped_pages(dev, size, bus, DMA_BIDIRECTIONAL, gfp);

	return pages ? page_address(pages) : NULL;
}

static void free_coherent(struct device *dev, size_t size, void *memory, dma_addr_t bus,
			  unsigned long attrs)
{
	free_mapped_pages(dev, size, virt_to_page(memory), bus, DMA_BIDIRECTIONAL);
}

static int mmap_coherent(struct device *dev, struct vm_area_struct *vma, void *memory,
			 dma_addr_t bus, size_t size, unsigned long attrs)
{
	return vm_iomap_memory(vma, virt_to_phys(memory), PAGE_ALIGN(size));
}

static int describe_coherent(struct device *dev, struct sg_table *table, void *memory,
			     dma_addr_t bus, size_t size, unsigned long attrs)
{
	int error = sg_alloc_table(table, 1, GFP_KERNEL);

	if (!error)
		sg_set_buf(table->sgl, memory, PAGE_ALIGN(size));
	return error;
}

/* DART's addresses start at 2 GiB. */
static int supports_mask(struct device *dev, u64 mask)
{
	return mask >= DMA_BIT_MASK(32);
}

const struct dma_map_ops russet_dma_ops = {
	.alloc = alloc_coherent,
	.free = free_coherent,
	.alloc_pages_op = alloc_mapped_pages,
	.free_pages = free_mapped_pages,
	.mmap = mmap_coherent,
	.get_sgtable = describe_coherent,
#ifdef HAVE_MAP_PHYS
	.map_phys = map_one,
	.unmap_phys = unmap_one,
#else
	.map_page = map_one,
	.unmap_page = unmap_one,
#endif
	.map_sg = map_list,
	.unmap_sg = unmap_list,
	.dma_supported = supports_mask,
};
