package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/callfile"
	"gaterelay/internal/cli/demo"
	"gaterelay/internal/config"
)

const (
	inboxDemo = "inbox"
	agentDemo = "agent"
)

func demoCommand() *cobra.Command {
	var callPath, policyPath string
	cmd := &cobra.Command{
		Use:   "demo [gate|wardcell|inbox|agent]",
		Short: "See the whole flow on this machine, with no account or configuration",
		Long: "Starts the real relay and a stand-in for the guard on loopback, and asks you for an approval.\n" +
			"Cards are printed here, or posted if RELAY_SLACK_ or RELAY_DISCORD_ variables are set.\n" +
			"The inbox demo has both guards, repeats, a grant, a block and two approvers; it prints no cards.\n" +
			"The agent demo prints a line that runs your own Claude Code or Codex against it.\n" +
			"With --call, it raises that call through your own policy and channels.",
		Example:   "  relay demo\n  relay demo wardcell\n  relay demo inbox\n  relay demo agent\n  relay demo --call payload.json --policy policy.yaml",
		Args:      arguments(0, 1),
		ValidArgs: []string{string(approval.SourceGate), string(approval.SourceWardcell), inboxDemo, agentDemo},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkChoice("the demo", cmp.Or(args...), cmd.ValidArgs); err != nil {
				return err
			}
			options := demo.Options{Guard: approval.Source(cmp.Or(args...)), Inbox: cmp.Or(args...) == inboxDemo, Agent: cmp.Or(args...) == agentDemo}
			switch {
			case cmd.Flags().Changed("call"):
				call, err := callfile.Read(callPath, cmd.InOrStdin())
				if err != nil {
					return err
				}
				if call.Source == approval.SourceAsk {
					return usagef("a call for /ask takes a key and sign-in, which --call lacks; try it with `relay policy test`, or see `relay demo agent`")
				}
				if options.Guard != "" && options.Guard != call.Source {
					return usagef("the call is for %s; leave out %q", call.Source, options.Guard)
				}
				cfg := config.Read()
				if err := cfg.Env.Policy.Err(); policyPath == "" && err != nil {
					return err
				}
				options.Call, options.Policy = &call, cmp.Or(policyPath, cfg.Policy)
			case policyPath != "":
				return usagef("--policy needs --call")
			}
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), options)
		},
	}
	cmd.Flags().StringVar(&callPath, "call", "", "a file with Gate's payload or wardcell's question, to raise in place of the demo's own")
	cmd.Flags().StringVar(&policyPath, "policy", "", "the policy file for --call (default: RELAY_POLICY)")
	return cmd
}
