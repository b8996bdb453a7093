"""What a process needs from the machine it runs on: files, logs, certificates and sockets."""
