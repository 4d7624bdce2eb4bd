# The policy for relay.env, beside this file.
channels:
  dba:      {slack: C0DBA0000, mention: [S0DBATEAM]}
  support:  {slack: C0SUPPORT, mention: [S0SUPPORT]}
  platform: {slack: C0PLATFORM, mention: [S0PLATFORM]}

# An owner's approval does not count on their own agent's calls.
agents:
  support-eu: {owner: ana@example.com}

# The first route that matches wins, so the strictest come first.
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

  # Over 1,000 EUR takes two people, and so does an amount that cannot be read.
  - name: large-refunds
    match: {tool: refund, when: "args.amount > 1000 || args.currency != 'EUR'"}
    to: [support]
    fallback: [default]
    card: brief
    approvers: ["group:support-leads"]
    quorum: 2
    escalate: {after: 5m, to: [default], approvers: ["group:finance"]}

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

  - name: no-push
    match: {tool: run_shell, command: git push}
    decide: deny

  # Every command of the script must be one of these, with no redirection or substitution.
  - name: checks
    match: {tool: run_shell, findings: shell, command: [git status, go test ./...]}
    decide: approve

  # A call with any other field, such as a body or headers, goes to a person.
  - name: read-docs
    match: {tool: fetch_url, findings: unknown-host, when: "args.url.matches('^https://docs[.]example[.]com/[a-z0-9/-]*$')"}
    fields: [url]
    decide: approve
    max_per_hour: 120

  # Under 100 EUR and in office hours, a refund needs no team lead.
  - name: small-refunds
    match:
      agent: "support-*"
      tool: refund
      findings: payment
      when: |
        args.amount > 0 && args.amount < 100 && args.currency == 'EUR' &&
        now.getDayOfWeek('Europe/Paris') in [1, 2, 3, 4, 5] &&
        now.getHours('Europe/Paris') >= 9 && now.getHours('Europe/Paris') < 17
    fields: [amount, currency, orderId]
    decide: approve
    bypass: [refunds]
    max_per_hour: 20

  # On trial: the audit log records what it would have approved.
  - name: package-mirror
    match: {host: packages.example.com, method: [GET, HEAD]}
    decide: approve
    shadow: true
