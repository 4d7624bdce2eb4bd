package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/callfile"
	"gaterelay/internal/config"
	"gaterelay/internal/policy"
	"gaterelay/internal/policy/trial"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/internal/wording"
)

func policyCommand() *cobra.Command {
	return group("policy", "Check a policy file, try it on a call or on the history, or get rules suggested",
		policyCheckCommand(), policyTestCommand(), policyReplayCommand(), policySuggestCommand())
}

func policyCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a policy file (default: RELAY_POLICY)",
		Long: "Validates a policy file. Where the environment holds a guard's secret, as a server's\n" +
			"does, the file is also checked against those settings.",
		Example: "  relay policy check policy.yaml",
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg := config.Read()
			deployed := cfg.ServesGuard()
			rules, err := loadPolicy(cfg, cmp.Or(args...), deployed)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "ok: %s; hash %s\n", rules.Summary(), rules.Hash())
			for _, warning := range rules.Warnings(time.Now()) {
				fmt.Fprintln(cmd.OutOrStdout(), "warning:", warning)
			}
			if !deployed {
				fmt.Fprintln(cmd.OutOrStdout(), "Not checked against a relay's tokens and sign-in: no guard's secret is set here.")
			}
			return nil
		},
	}
}

func policyTestCommand() *cobra.Command {
	var path, expect, at string
	cmd := &cobra.Command{
		Use:   "test PAYLOAD|ID",
		Short: "Show what a policy does with one request, and why",
		Long: "Prints the route, the verdict, and why each rule did or did not match. The request is a\n" +
			"file (- for standard input) with Gate's payload, wardcell's question or the body of\n" +
			"POST /ask, of which only the fields that a policy reads are needed, or the id of a stored one.",
		Example: "  relay policy test payload.json --policy policy.yaml --expect approve\n" +
			`  echo '{"host": "pkg.go.dev", "path": "/net/http"}' | relay policy test -`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkChoice("--expect", expect, policy.Verdicts); err != nil {
				return err
			}
			moment, err := policy.ParseTime(at)
			if err != nil && cmd.Flags().Changed("at") {
				return usagef("--at: %v", err)
			}
			rules, err := loadPolicy(config.Read(), path, false)
			if err != nil {
				return err
			}
			question, arrival, err := findQuestion(cmd.Context(), args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			explanation := rules.Explain(&question, cmp.Or(moment, arrival))
			if err := trial.Explain(cmd.OutOrStdout(), &question, explanation); err != nil {
				return err
			}
			if expect != "" && explanation.Verdict != expect {
				return fmt.Errorf("the verdict is %s, and %s was expected", explanation.Verdict, expect)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "policy", "", "the policy file (default: RELAY_POLICY)")
	cmd.Flags().StringVar(&at, "at", "", "when the request arrives, as in 2030-03-04T17:00+02:00 (default: now, or a stored one's own time)")
	cmd.Flags().StringVar(&expect, "expect", "", "exit with 1 unless this is the verdict: "+strings.Join(policy.Verdicts, ", "))
	return cmd
}

func policyReplayCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "replay [FILE]",
		Short:   "Run a policy file over the stored history, and compare",
		Long:    "Shows what a policy file (default: RELAY_POLICY) would have decided, and where that differs\nfrom what happened. It changes nothing.",
		Example: "  relay policy replay candidate.yaml",
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rules, err := loadPolicy(config.Read(), cmp.Or(args...), false)
			if err != nil {
				return err
			}
			replay := trial.NewReplay(rules, cmd.OutOrStdout())
			if err := eachStoredRequest(cmd.Context(), replay.Add); err != nil {
				return err
			}
			return replay.WriteSummary()
		},
	}
}

func policySuggestCommand() *cobra.Command {
	var path string
	var options trial.SuggestOptions
	cmd := &cobra.Command{
		Use:   "suggest",
		Short: "Print shadow rules for the calls that people always answer the same way",
		Long: "Reads the stored history and prints a policy file of shadow rules, those that would save the\n" +
			"most questions first. Other frequent calls follow as comments. It changes nothing.",
		Example: "  relay policy suggest > suggested.yaml",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.MinAnswers < 1 || options.Limit < 1 {
				return usagef("--min and --limit must be 1 or more")
			}
			inForce, err := loadOptionalPolicy(config.Read(), path, false)
			if err != nil {
				return err
			}
			suggester := trial.NewSuggester(inForce, options)
			if err := eachStoredRequest(cmd.Context(), func(r approval.Request) error { suggester.Add(&r); return nil }); err != nil {
				return err
			}
			return suggester.Write(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&path, "policy", "", "the policy in force, whose routes and rules are respected (default: RELAY_POLICY)")
	cmd.Flags().IntVar(&options.MinAnswers, "min", 3, "the fewest answers that justify a rule")
	cmd.Flags().IntVar(&options.Limit, "limit", 20, "the most rules, and the most other calls, to print")
	return cmd
}

// eachStoredRequest visits the history in order of arrival, until the first error.
func eachStoredRequest(ctx context.Context, visit func(approval.Request) error) error {
	return withHistory(ctx, func(db *store.DB) error {
		for request, err := range history.Requests(ctx, db, history.RequestFilter{}, history.Period{}) {
			if err == nil {
				err = visit(request)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// loadPolicy reads the file at path, or else RELAY_POLICY. Problems with the other
// settings are for `relay doctor` to report.
func loadPolicy(cfg *config.Config, path string, againstSettings bool) (*policy.Policy, error) {
	if path == "" && !cfg.Env.Policy.IsSet() {
		return nil, usagef("name a policy file, or set RELAY_POLICY")
	}
	return loadOptionalPolicy(cfg, path, againstSettings)
}

// loadOptionalPolicy is loadPolicy for a command that can do without a file.
func loadOptionalPolicy(cfg *config.Config, path string, againstSettings bool) (*policy.Policy, error) {
	if err := cfg.Env.Policy.Err(); path == "" && err != nil {
		return nil, err
	}
	env := cfg.PolicyEnvironment()
	env.Offline = !againstSettings
	rules, err := policy.Load(cmp.Or(path, cfg.Policy), env)
	if err != nil {
		return nil, wording.Listed("the policy has problems", err)
	}
	return rules, nil
}

// findQuestion reads the call in a file or, if there is no such file, a stored request.
// It also returns when that arrives.
func findQuestion(ctx context.Context, name string, stdin io.Reader) (approval.Question, time.Time, error) {
	question, err := callfile.Read(name, stdin)
	if !errors.Is(err, fs.ErrNotExist) {
		return question, time.Now(), err
	}
	var stored approval.Request
	err = withHistory(ctx, func(db *store.DB) (err error) { stored, err = history.Request(ctx, db, name); return err })
	if err != nil {
		return approval.Question{}, time.Time{}, fmt.Errorf("%q is neither a file nor a stored request: %w", name, err)
	}
	return stored.Question, stored.ReceivedAt, nil
}
