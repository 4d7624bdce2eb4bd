package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"gaterelay/discord"
	"gaterelay/internal/approval"
)

const (
	discordSite = "https://discord.com"
	// Anyone on Discord can get a session, so look-ups may use only this much of the
	// 50 calls a second that the bot shares with its cards.
	discordLookupsPerSecond = 10
	// discordGuest is the flag of someone who was invited to one voice channel only.
	discordGuest = 1 << 4
)

// discordProvider is plain OAuth2 on the bot's application. It proves only that someone
// has a Discord account, so every page checks that they are a member of a server in which
// the relay has a channel, and reads their roles there.
type discordProvider struct {
	*client
	endpoint oauth2.Endpoint
	bot      *discord.Client
	channels func() []string
	lookups  *rate.Limiter

	servers cache[string]   // each channel's
	roles   cache[[]string] // by server and user
}

// NewDiscord returns a Flow that signs in the members of the servers that hold the
// relay's channels, whose ids channels returns. It makes no call.
func NewDiscord(cfg Config, bot Bot, channels func() []string) (*Flow, error) {
	f, err := newFlow(cfg, discordSite, "RELAY_DISCORD")
	if err != nil {
		return nil, err
	}
	api := strings.TrimSuffix(strings.TrimRight(bot.APIURL, "/"), "/v10")
	f.client.HTTP.Transport = asDiscordBot{cmp.Or(f.client.HTTP.Transport, http.DefaultTransport)}
	f.provider = &discordProvider{
		client: f.client,
		endpoint: oauth2.Endpoint{
			AuthURL: strings.TrimSuffix(api, "/api") + "/oauth2/authorize", TokenURL: api + "/oauth2/token", AuthStyle: oauth2.AuthStyleInParams,
		},
		bot:      discord.New(discord.Config{Token: bot.Token, APIURL: api, HTTP: f.client.HTTP}),
		channels: channels,
		servers:  cache[string]{life: 24 * time.Hour}, // a channel never moves to another server
		lookups:  rate.NewLimiter(discordLookupsPerSecond, discordLookupsPerSecond),
	}
	return f, nil
}

// asDiscordBot gives the OAuth library's calls the User-Agent without which Discord may block them.
type asDiscordBot struct{ next http.RoundTripper }

func (t asDiscordBot) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", discord.UserAgent)
	return t.next.RoundTrip(req)
}

func (p *discordProvider) authURL(_ context.Context, a attempt) (string, error) {
	prompt := "consent" // its screen is where one can change account
	if a.Prompt == AnyAccount {
		prompt = "none" // which skips that screen only for someone who has agreed before
	}
	return p.oauth(p.endpoint, "identify").AuthCodeURL(a.state, oauth2.SetAuthURLParam("prompt", prompt)), nil
}

func (p *discordProvider) redeem(ctx context.Context, code string, _ attempt) (account, error) {
	token, err := p.exchange(ctx, p.endpoint, code)
	if err != nil {
		return account{}, err
	}
	user, err := p.bot.UserOf(ctx, token.AccessToken)
	if err != nil {
		return account{}, discordError("asking Discord who signed in", approval.Hold{}, err)
	}
	found := account{said: []Claim{{"Discord", "id", strconv.Quote(user.ID)}, {"Discord", "username", strconv.Quote(user.Username)}}}
	found.Subject = approval.DiscordUserPrefix + user.ID
	if isIdentifier(user.Username) {
		found.Alias = user.Username
	}
	return found, nil
}

const (
	errNotInServer = Refusal("This account is not a member of the Discord server.")
	errPending     = Refusal("This account has not yet accepted the Discord server's rules.")
	errTimedOut    = Refusal("This account is in a timeout in the Discord server.")
	errGuest       = Refusal("This account is a guest in the Discord server, and not a member.")
)

// confirm needs membership of one server. A server that cannot be asked gives no roles,
// and keeps nobody out of the others.
func (p *discordProvider) confirm(ctx context.Context, v *Visitor) error {
	servers, failure := p.relayServers(ctx)
	isMember, unchecked := false, failure != nil
	for _, server := range servers {
		roles, err := p.rolesIn(ctx, server, strings.TrimPrefix(v.Subject, approval.DiscordUserPrefix))
		if !errors.Is(err, errNotInServer) {
			failure = cmp.Or(failure, err)
		}
		isMember, unchecked = isMember || err == nil, unchecked || errors.Is(err, ErrProvider)
		for _, role := range roles {
			v.ChatGroups = append(v.ChatGroups, approval.DiscordRolePrefix+role)
		}
	}
	if !isMember {
		return cmp.Or[error](failure, errNotInServer)
	}
	if unchecked {
		v.Caveats = append(v.Caveats, RolesUnchecked)
	}
	return nil
}

func (p *discordProvider) check(ctx context.Context) error {
	_, err := p.relayServers(ctx)
	return errors.Join(p.checkCredentials(ctx, p.endpoint), err)
}

// relayServers returns the servers that it could find, and the first failure.
func (p *discordProvider) relayServers(ctx context.Context) (servers []string, failure error) {
	channels := p.channels()
	if len(channels) == 0 {
		return nil, fmt.Errorf("%w: no route posts to Discord, so there is no server whose members may sign in", ErrProvider)
	}
	for _, channel := range channels {
		server, err := p.serverOf(ctx, channel)
		failure = cmp.Or(failure, err)
		if err == nil && !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers, failure
}

func (p *discordProvider) rolesIn(ctx context.Context, server, user string) ([]string, error) {
	return p.roles.get(ctx, server+" "+user, func(ctx context.Context) ([]string, error) {
		const doing = "asking Discord about a member"
		if err := p.awaitTurn(ctx, doing); err != nil {
			return nil, err
		}
		switch member, hold, err := p.bot.Member(ctx, server, user); {
		case errors.Is(err, discord.ErrNotMember):
			return nil, errNotInServer
		case err != nil:
			return nil, discordError(doing, hold, err)
		case member.Pending:
			return nil, errPending
		case member.Flags&discordGuest != 0:
			return nil, errGuest
		case member.CommunicationDisabledUntil != nil && member.CommunicationDisabledUntil.After(time.Now()):
			return nil, errTimedOut
		default:
			return member.Roles, nil
		}
	})
}

func (p *discordProvider) serverOf(ctx context.Context, channel string) (string, error) {
	return p.servers.get(ctx, channel, func(ctx context.Context) (string, error) {
		doing := "asking Discord which server has the channel " + channel
		if err := p.awaitTurn(ctx, doing); err != nil {
			return "", err
		}
		switch found, hold, err := p.bot.Channel(ctx, channel); {
		case err != nil:
			return "", discordError(doing, hold, err)
		case found.GuildID == "":
			return "", fmt.Errorf("%w: %s: it is in none", ErrProvider, doing)
		default:
			return found.GuildID, nil
		}
	})
}

// awaitTurn keeps the bot's look-ups within discordLookupsPerSecond.
func (p *discordProvider) awaitTurn(ctx context.Context, doing string) error {
	if p.lookups.Wait(ctx) != nil {
		return fmt.Errorf("%w: %s: too many people are signing in at once", ErrProvider, doing)
	}
	return nil
}

// discordError leaves out a ChatError's Fix, which is about posting cards.
func discordError(doing string, hold approval.Hold, err error) error {
	cause := err.Error()
	if failure, ok := errors.AsType[*approval.ChatError](err); ok {
		cause = failure.Cause
	}
	return lasting{error: fmt.Errorf("%w: %s: %s", ErrProvider, doing, cause), wait: hold.For}
}
