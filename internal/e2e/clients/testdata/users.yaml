users:
  - {name: admin, token: admin, role: admin}
  - {name: ada, password: secret, role: read}
