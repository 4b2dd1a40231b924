/* Messaging between the ranks of a parallel job. <nearwire/shmem.h> and <nearwire/fifo.h> offer
 * the two lowest layers by themselves. */
#ifndef NEARWIRE_NEARWIRE_H
#define NEARWIRE_NEARWIRE_H

#include <nearwire/alloc.h>
#include <nearwire/coll.h>
#include <nearwire/heap.h>
#include <nearwire/job.h>
#include <nearwire/layout.h>
#include <nearwire/p2p.h>
#include <nearwire/reduce.h>
#include <nearwire/result.h>
#include <nearwire/rma.h>

#endif
