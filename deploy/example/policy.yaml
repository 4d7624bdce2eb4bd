# The policy for relay.env, beside this file.
channels:
  dba:      {slack: C0DBA0000, mention: [S0DBATEAM]}
  support:  {slack: C0SUPPORT, mention: [S0SUPPORT]}
  platform: {slack: C0PLATFORM, mention: [S0PLATFORM]}

# The first route that matches wins, so those that name approvers come first.
routes:
  # Two database administrators read every statement: no grant covers a repeat.
  - name: production-data
    match: {agent: "prod-*", tool: [run_sql, run_migration]}
    to: [dba]
    fallback: [default]
    approvers: ["group:dba"]
    quorum: 2
    remind_after: 2m
    escalate: {after: 5m, to: [default]}

  # The card leaves a customer's details to the review page.
  - name: refunds
    match: {tool: refund}
    to: [support]
    fallback: [default]
    card: brief
    approvers: ["group:support-leads"]

  - name: support
    match: {source: gate, agent: "support-*"}
    to: [support]
    fallback: [default]

  - name: sandboxes
    match: {source: wardcell}
    to: [platform]
    fallback: [default]
    remind_after: 30m

# The strictest rule that matches wins, whatever the order.
rules:
  - name: leaked-credential
    match: {findings: credential-egress}
    decide: stop_run

  - name: no-drop
    match: {tool: run_sql, preview: '(?i).*\bdrop\s+(table|database)\b.*'}
    decide: deny

  - name: read-docs
    match: {tool: fetch_url, findings: unknown-host, preview: 'GET https://docs\.example\.com/[\w/-]*'}
    decide: approve
    max_per_hour: 120

  # Under 100 EUR, a refund needs no team lead.
  - name: small-refunds
    match: {agent: "support-*", tool: refund, findings: payment, preview: 'order \d+: \d{1,2} EUR'}
    decide: approve
    bypass: [refunds]
    max_per_hour: 20

  # On trial: the audit log records what it would have approved.
  - name: package-mirror
    match: {host: packages.example.com, method: [GET, HEAD]}
    decide: approve
    shadow: true
