// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Macros and inline functions that the kernel's Rust bindings lack. glue.rs declares these. */
#include <drm/drm_file.h>
#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_syncobj.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pm_domain.h>
#include <linux/scatterlist.h>
#include <linux/workqueue.h>

/* Their only callers are in Rust. */
#pragma GCC diagnostic ignored "-Wmissing-declarations"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

const struct file_operations russet_file_operations = { .owner = THIS_MODULE, DRM_GEM_FOPS };

/* Running out of memory is the caller's error, and kills no process. */
const gfp_t russet_gfp_insist = GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
const gfp_t russet_gfp_try = GFP_KERNEL | __GFP_NOWARN | __GFP_NORETRY;

u64 russet_ram_bytes(void)
{
	return (u64)totalram_pages() << PAGE_SHIFT;
}

void russet_init_delayed_work(struct delayed_work *work, work_func_t function)
{
	INIT_DELAYED_WORK(work, function);
}

void russet_gem_get(struct drm_gem_object *buffer)
{
	drm_gem_object_get(buffer);
}

void russet_gem_put(struct drm_gem_object *buffer)
{
	drm_gem_object_put(buffer);
}

u64 russet_gem_offset(struct drm_gem_object *buffer)
{
	return drm_vma_node_offset_addr(&buffer->vma_node);
}

void russet_fence_get(struct dma_fence *fence)
{
	dma_fence_get(fence);
}

void russet_fence_put(struct dma_fence *fence)
{
	dma_fence_put(fence);
}

bool russet_fence_is_signaled(struct dma_fence *fence)
{
	return dma_fence_is_signaled(fence);
}

struct dma_fence_chain *russet_fence_chain_alloc(void)
{
	return dma_fence_chain_alloc();
}

void russet_syncobj_put(struct drm_syncobj *syncobj)
{
	drm_syncobj_put(syncobj);
}

void russet_sg_set_page(struct scatterlist *entry, struct page *page, unsigned int size)
{
	sg_set_page(entry, page, size, 0);
}

void russet_prepare_vma(struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
}

/* Maps as much as the area shows of the pages at this offset of its buffer. */
int russet_map_pages(struct vm_area_struct *vma, struct drm_gem_object *buffer, u64 offset,
		     struct page *page, u64 size)
{
	u64 shown = (vma->vm_pgoff << PAGE_SHIFT) - russet_gem_offset(buffer);
	u64 start = max(offset, shown);
	u64 end = min(offset + size, shown + vma->vm_end - vma->vm_start);

	if (start >= end)
		return 0;
	return remap_pfn_range(vma, vma->vm_start + start - shown,
			       page_to_pfn(page) + PHYS_PFN(start - offset), end - start,
			       vma->vm_page_prot);
}

/* The bus itself powers a device that has only one domain. */
int russet_power_domains(struct device *dev)
{
	const struct dev_pm_domain_attach_data data = { .pd_flags = PD_FLAG_DEV_LINK_ON };
	struct dev_pm_domain_list *list;

	return dev->pm_domain ? 0 : devm_pm_domain_attach_list(dev, &data, &list);
}
