# Put the lines from "relay setup slack" or "relay setup discord" in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up -d
name: gate-relay

services:
  relay:
    build: ..
    image: gate-relay
    env_file: .env
    ports:
      - "127.0.0.1:8080:8080" # plain http: put a TLS proxy in front before widening this
    volumes:
      - data:/data
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
