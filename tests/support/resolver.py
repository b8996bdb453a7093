"""A DNS server on loopback that answers from a dict, and asks nobody else."""

import threading
from contextlib import contextmanager
from socketserver import BaseRequestHandler, UDPServer

import dns.message
import dns.rcode
import dns.rrset
from dns.rdtypes.ANY.TXT import TXT

FAILS, SILENT = "fails", "silent"


@contextmanager
def dns_server(zone):
    """`zone` maps a name to its TXT records, or to FAILS or SILENT. Yields the address and the port."""

    class Handler(BaseRequestHandler):
        def handle(self):
            wire, socket = self.request
            reply = dns.message.make_response(question := dns.message.from_wire(wire))
            name = question.question[0].name
            if (texts := zone.get(name.to_text(omit_final_dot=True))) == SILENT:
                return
            if texts in (None, FAILS):
                reply.set_rcode(dns.rcode.SERVFAIL if texts else dns.rcode.NXDOMAIN)
            elif texts:
                records = [TXT("IN", "TXT", [text[at : at + 99] for at in range(0, len(text), 99)]) for text in texts]
                reply.answer.append(dns.rrset.from_rdata_list(name, 60, records))
            socket.sendto(reply.to_wire(max_size=4096, want_shuffle=False), self.client_address)

    with UDPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address
        finally:
            server.shutdown()
