# Untested: this file has not been run with a Docker engine.
#
# A cluster to try out on one machine: three nodes with every role, ZooKeeper, and a shared volume as the deep store.
# It has no users, so its one port is open to this machine only. See docs/security.md before opening it further.
#
#   GAMAY_CLUSTER_SECRET=$(openssl rand -hex 16) docker compose up --build
#
# The console is then at http://127.0.0.1:9000.

name: gamay

x-node: &node
  build: ../..
  restart: unless-stopped
  stop_grace_period: 1m
  depends_on:
    zookeeper: {condition: service_healthy}

x-settings: &settings
  GAMAY_ZOOKEEPER: zookeeper:2181/gamay
  GAMAY_CLUSTER_SECRET: ${GAMAY_CLUSTER_SECRET:?set it to a long random text}
  GAMAY_DEEP_STORE: /deep-store
  GAMAY_INSECURE_NO_AUTH: "true"
  GAMAY_ALLOW_HOST: node1,node2,node3
  GAMAY_MEMORY_LIMIT: 1GiB

services:
  zookeeper:
    image: zookeeper:3.9
    restart: unless-stopped
    volumes: [zookeeper-data:/data, zookeeper-log:/datalog]
    healthcheck:
      test: [CMD, zkServer.sh, status]
      interval: 5s
      retries: 20

  node1:
    <<: *node
    environment: {<<: *settings, GAMAY_ADVERTISE: "node1:9000"}
    volumes: [node1:/data, deep-store:/deep-store]
    ports: ["127.0.0.1:9000:9000"]

  node2:
    <<: *node
    environment: {<<: *settings, GAMAY_ADVERTISE: "node2:9000"}
    volumes: [node2:/data, deep-store:/deep-store]

  node3:
    <<: *node
    environment: {<<: *settings, GAMAY_ADVERTISE: "node3:9000"}
    volumes: [node3:/data, deep-store:/deep-store]

volumes:
  zookeeper-data:
  zookeeper-log:
  deep-store:
  node1:
  node2:
  node3:
