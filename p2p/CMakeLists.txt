# Bottom first: a file uses only those before it.
nearwire_add_layer(p2p
    SOURCES core/layout.c core/table.c core/bandit.c core/tuner.c core/peer.c core/area.c
            core/request.c core/buffer.c core/message.c core/control.c core/flow.c core/arrival.c
            matching/context.c matching/match.c matching/unexpected.c matching/comm.c
            eager/receive.c eager/send.c eager/private_copy.c
            rendezvous/advice.c rendezvous/transfer.c rendezvous/staged.c rendezvous/single_copy.c
            rendezvous/rdma_get.c rendezvous/accept.c rendezvous/deadlock.c
            rendezvous/buffering.c rendezvous/receive.c
            rendezvous/send.c
            outbox.c peer_end.c post.c pending.c p2p.c
            api/request.c api/send.c api/receive.c)
