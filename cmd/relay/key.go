package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"gaterelay/internal/policy"
)

func keyCommand() *cobra.Command {
	var owner string
	cmd := &cobra.Command{
		Use:   "key NAME",
		Short: "Print a new key for an agent, and its line for the policy file",
		Long: "Makes a key with which the agent NAME can ask for approvals. The policy file gets only its\n" +
			"hash. Nothing is stored, so the key cannot be shown again.",
		Example: "  relay key ana-laptop --owner ana@example.com",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, ownerEntry := args[0], ""
			if err := policy.CheckAgentName(name); err != nil {
				return usagef("%v", err)
			}
			if cmd.Flags().Changed("owner") {
				approver, err := policy.ParseOwner(owner)
				if err != nil {
					return usagef("--owner: %v", err)
				}
				ownerEntry = "owner: " + strconv.Quote(approver) + ", "
			}
			key, hash := policy.NewKey()
			_, err := fmt.Fprintf(cmd.OutOrStdout(), `Give the agent this key. It is not shown again.

RELAY_ASK_KEY=%s

Add this line under "agents:" in the policy file, and reload the relay.

  %q: {%skey: %q}
`, key, name, ownerEntry, hash)
			return err
		},
	}
	cmd.Flags().StringVar(&owner, "owner", "", "whose agent it is, spelled as an approver: ana@example.com")
	return cmd
}
