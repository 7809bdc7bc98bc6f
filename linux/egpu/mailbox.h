/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The interface to `russet egpu serve`: a vendor-specific capability of the
 * passed-through device. The other side is crates/egpu/src/passthrough/mailbox.rs.
 */
#ifndef RUSSET_MAILBOX_H
#define RUSSET_MAILBOX_H

#include <linux/types.h>

/* The mailbox is the last capability, and ends with configuration space. */
#define MAILBOX_BYTES		0x20

#define MAILBOX_HEADER		0x04
#define MAILBOX_MAGIC		0x08
#define MAILBOX_BATCH_LOW	0x0c
#define MAILBOX_BATCH_HIGH	0x10
#define MAILBOX_DOORBELL	0x14
#define MAILBOX_ANNOUNCE	0x18
#define MAILBOX_STATUS		0x1c

#define MAILBOX_HEADER_VALUE	0x02015255
#define MAILBOX_MAGIC_VALUE	0x314d4452

#define MAILBOX_MAX_ENTRIES	256

#define MAILBOX_MAP		1
#define MAILBOX_UNMAP		2

struct mailbox_entry {
	__le64 address;
	__le32 length;
	__le16 operation;
	__le16 status;
};

#endif
