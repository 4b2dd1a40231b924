nearwire_add_layer(p2p
    SOURCES alloc.c buffering.c comm.c context.c deadlock.c copies.c deliver.c departure.c direct.c fetch.c flow.c give_up.c init.c
            layout.c match.c message.c outbox.c peer.c pending.c receive.c replies.c request.c
            send.c staged.c table.c transfer.c tuner.c)
