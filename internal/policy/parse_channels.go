package policy

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gaterelay/internal/approval"
)

func (p *parser) readChannels(n *yaml.Node) {
	p.channels = map[string][]approval.Target{defaultName: p.env.Default}
	taken := map[string]int{}
	for _, e := range p.entries(n, "channels") {
		name := p.uniqueName(e.key, "channel", taken)
		p.channels[name] = p.readChannel(e.value)
	}
}

// readChannel returns one target, or none for a faulty channel. Only "default" can have more.
func (p *parser) readChannel(n *yaml.Node) []approval.Target {
	platforms := slices.Sorted(maps.Keys(p.env.Platforms))
	values := p.mapping(n, "a channel", slices.Concat(platforms, []string{"mention"})...)
	named := slices.DeleteFunc(slices.Clone(platforms), func(name string) bool { return values[name] == nil })
	if len(named) != 1 {
		p.failf(n.Line, "a channel names exactly one of %s; a route can list several channels", strings.Join(platforms, ", "))
		return nil
	}
	name, platform := named[0], p.env.Platforms[named[0]]
	if !platform.Configured && !p.env.Offline {
		p.failf(n.Line, "this channel is on %s, which is not configured; set RELAY_%s_TOKEN", name, strings.ToUpper(name))
	}

	target := approval.Target{Destination: approval.Destination{Platform: name, Channel: parsed(&p.reader, values[name], name, platform.ParseChannel)}}
	for _, mention := range p.scalars(values, "mention") {
		target.Mentions = append(target.Mentions, parsed(&p.reader, mention, "mention", platform.ParseMention))
	}
	return []approval.Target{target}
}

// targets resolves a list of channel names. A channel that comes up twice gets
// one card, with the mentions of both.
func (p *parser) targets(values mapping, key string) []approval.Target {
	var targets []approval.Target
	for _, name := range p.scalars(values, key) {
		channel, known := p.channels[name.Value]
		switch {
		case !known:
			p.failf(name.Line, "%s: no channel is named %q; %s", key, name.Value, advise(name.Value, slices.Sorted(maps.Keys(p.channels))))
		case name.Value == defaultName:
			p.needDefaultChannel(name.Line)
		}
		targets = mergeTargets(targets, channel)
		if slices.ContainsFunc(targets, func(t approval.Target) bool { return len(t.Mentions) > approval.MaxMentions }) {
			p.failf(name.Line, "%s: one card may mention at most %d; use a group or a role", key, approval.MaxMentions)
			break
		}
	}
	return targets
}

// mergeTargets adds more to targets, keeping each destination once, with all its mentions.
func mergeTargets(targets, more []approval.Target) []approval.Target {
	for _, target := range more {
		i := slices.IndexFunc(targets, func(t approval.Target) bool { return t.Destination == target.Destination })
		if i < 0 {
			i, targets = len(targets), append(targets, approval.Target{Destination: target.Destination})
		}
		targets[i].Mentions = appendNew(targets[i].Mentions, target.Mentions...)
	}
	return targets
}

// needDefaultChannel notes a problem if the environment gives the channel "default" nowhere to post.
func (p *parser) needDefaultChannel(line int) {
	if len(p.env.Default) == 0 && !p.env.Offline {
		p.failf(line, `the channel "default" is needed but empty; set RELAY_SLACK_CHANNEL or RELAY_DISCORD_CHANNEL, or route everything to named channels`)
	}
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
