"""A real Postfix and a real Dovecot on loopback, which share one mailbox."""

import itertools
import os
import pwd
import subprocess
import tempfile
from pathlib import Path

import trustme

from tests.support.servers import NotInstalled, Process, Server, free_port, is_listening, program, wait_until

ADDRESS, PASSWORD = "shop@example.com", 'pä ss"word\\'
_NOBODY = pwd.getpwnam("nobody")
_numbers = itertools.count()


def _new_folder(name):
    if os.geteuid():
        raise NotInstalled(f"The tests can start {name} only as root")
    (folder := Path(tempfile.mkdtemp(prefix=f"pm-{name}-"))).chmod(0o755)
    return folder


class Dovecot(Process):
    """Takes PASSWORD for ADDRESS, and the OAuth token `token-2` for `oauth`, who has the same mailbox."""

    def __init__(self):
        self.command = [program("dovecot"), "-F", "-c"]
        self.folder, self.port, self.tls_port = _new_folder("dovecot"), free_port(), free_port()
        self.command.append(self.folder / "dovecot.conf")
        self.maildir, self.authority = self.folder / "mail", self.folder / "authority.pem"
        self.make_folder("")
        (authority := trustme.CA()).cert_pem.write_to_path(self.authority)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        (self.folder / "users").write_text(f"{ADDRESS}:{{PLAIN}}{PASSWORD}\noauth:{{PLAIN}}token-2\n")
        (self.folder / "dovecot.conf").write_text(f"""
            base_dir = {self.folder}/run
            state_dir = {self.folder}/state
            log_path = {self.folder}/log
            protocols = imap
            listen = 127.0.0.1
            ssl_cert = <{self.folder}/server.pem
            ssl_key = <{self.folder}/server.pem
            auth_mechanisms = plain xoauth2
            auth_failure_delay = 0
            mail_location = maildir:{self.maildir}
            first_valid_uid = 1
            passdb {{
                driver = passwd-file
                args = {self.folder}/users
            }}
            userdb {{
                driver = static
                args = uid={_NOBODY.pw_uid} gid={_NOBODY.pw_gid} home={self.maildir}
            }}
            service anvil {{
                unix_listener anvil-auth-penalty {{
                    mode = 0
                }}
            }}
            service imap-login {{
                inet_listener imap {{
                    port = {self.port}
                }}
                inet_listener imaps {{
                    port = {self.tls_port}
                }}
            }}
        """)

    def stop(self):
        self.process.terminate()  # so that it ends its children
        self.process.wait()

    def make_folder(self, name):
        for path in (self.maildir / name / each for each in ("", "new", "cur", "tmp")):
            path.mkdir()
            os.chown(path, _NOBODY.pw_uid, _NOBODY.pw_gid)

    def put(self, raw, folder=""):
        (path := self.maildir / folder / "new" / f"{next(_numbers):06}.test").write_bytes(raw)
        os.chown(path, _NOBODY.pw_uid, _NOBODY.pw_gid)
        return path

    def unread(self):
        return sorted((self.maildir / "new").iterdir())


class Postfix(Server):
    """Accepts any recipient, and bounces all but ADDRESS. It has no SMTP client, so it cannot relay."""

    def __init__(self, dovecot):
        self.program = program("postfix")
        self.folder, self.port = _new_folder("postfix"), free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        for name in ("etc", "queue"):
            (self.folder / name).mkdir()
        settings = {
            "compatibility_level": "3.6",
            "queue_directory": self.folder / "queue",
            "data_directory": self.folder / "data",
            "maillog_file": self.folder / "log",
            "maillog_file_prefixes": self.folder,
            "myhostname": "mail.example.com",
            "mydestination": "",
            "alias_maps": "",
            "inet_interfaces": "127.0.0.1",
            "inet_protocols": "ipv4",
            "mynetworks": "127.0.0.1/32",
            "smtpd_peername_lookup": "no",
            "smtpd_reject_unlisted_recipient": "no",
            "default_transport": "error",
            "relay_transport": "error",
            "virtual_mailbox_domains": "example.com",
            "virtual_mailbox_base": dovecot.folder,
            "virtual_mailbox_maps": f"inline:{{{ADDRESS}=mail/}}",
            "virtual_uid_maps": f"static:{_NOBODY.pw_uid}",
            "virtual_gid_maps": f"static:{_NOBODY.pw_gid}",
        }
        (self.folder / "etc/main.cf").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        (self.folder / "etc/master.cf").write_text(
            f"127.0.0.1:{self.port} inet n - n - - smtpd\n"
            "cleanup unix n - n - 0 cleanup\nqmgr unix n - n 300 1 qmgr\nrewrite unix - - n - - trivial-rewrite\n"
            "bounce unix - - n - 0 bounce\ndefer unix - - n - 0 bounce\ntrace unix - - n - 0 bounce\n"
            "error unix - - n - - error\nvirtual unix - n n - - virtual\nproxymap unix - - n - - proxymap\n"
            "postlog unix-dgram n - n - 1 postlogd\n"
        )

    def start(self):
        subprocess.run([self.program, "-c", self.folder / "etc", "start"], check=True)
        wait_until(lambda: is_listening(self.port), "Postfix")

    def stop(self):
        subprocess.run([self.program, "-c", self.folder / "etc", "stop"], check=True)
