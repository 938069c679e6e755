scan:
  exit: 2
  stderr: |
    error: dumps/empty.yaml is empty. Check the command that wrote it.
