# Put the lines from "relay setup slack" or "relay setup discord" in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up -d
# A change to policy/policy.yaml takes effect within 5 seconds. The log says if it was refused.
name: gate-relay

services:
  relay:
    build: ..
    image: gate-relay
    env_file: .env
    environment:
      RELAY_POLICY: ${RELAY_POLICY:-/etc/gate-relay/policy.yaml}
      RELAY_POLICY_WATCH: "true"
      RELAY_METRICS_LISTEN: ":9090"
    ports:
      - "127.0.0.1:8080:8080" # plain http: put a TLS proxy in front before widening this
      - "127.0.0.1:9464:9090" # metrics, without authentication; see prometheus.yaml
    volumes:
      - data:/data
      # A folder, because a mounted file keeps its old content when an editor replaces it.
      - ./policy:/etc/gate-relay:ro
    restart: always # after a reload by signal, unless-stopped would count the relay as stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
