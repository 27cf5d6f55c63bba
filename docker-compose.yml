# Three servers and two agents on one machine.
#
#   docker compose up --detach
#   docker compose exec server1 drover run examples/hello.nomad
#   docker compose down --volumes
#
# Whoever reaches the API can run programs in the agents' containers, so it is published on loopback only.
# DROVER_PORT, DROVER_PORT_2 and DROVER_PORT_3 choose the servers' ports there; 0 takes any free one.

x-member: &member
  build: .
  # Reaps the supervisors and tasks that outlive their parents.
  init: true
  restart: on-failure

x-server: &server
  <<: *member
  command: >-
    server --data-dir /var/lib/drover --http 0.0.0.0:4646 --rpc 0.0.0.0:4647
    --peers server1:4647,server2:4647,server3:4647
  # Passes only while this server can reach a quorum.
  healthcheck:
    test: [CMD, drover, status]
    interval: 3s
    timeout: 10s
    start_period: 1m

x-agent: &agent
  <<: *member
  command: agent --data-dir /var/lib/drover --servers server1:4647,server2:4647,server3:4647 --raw-exec
  depends_on:
    server1: { condition: service_healthy }
    server2: { condition: service_healthy }
    server3: { condition: service_healthy }

services:
  server1:
    <<: *server
    hostname: server1
    ports: ["127.0.0.1:${DROVER_PORT:-4646}:4646"]
    volumes: ["server1:/var/lib/drover"]
  server2:
    <<: *server
    hostname: server2
    ports: ["127.0.0.1:${DROVER_PORT_2:-4656}:4646"]
    volumes: ["server2:/var/lib/drover"]
  server3:
    <<: *server
    hostname: server3
    ports: ["127.0.0.1:${DROVER_PORT_3:-4666}:4646"]
    volumes: ["server3:/var/lib/drover"]
  agent1:
    <<: *agent
    hostname: agent1
    volumes: ["agent1:/var/lib/drover"]
  agent2:
    <<: *agent
    hostname: agent2
    volumes: ["agent2:/var/lib/drover"]

volumes:
  server1:
  server2:
  server3:
  agent1:
  agent2:
