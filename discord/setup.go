package discord

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/bwmarrin/discordgo"
)

const permissions = discordgo.PermissionViewChannel | discordgo.PermissionSendMessages | discordgo.PermissionReadMessageHistory

// InstallURL adds the token's bot to a server with the least permissions. A token
// starts with its bot's id in base64, and that is the application's id too.
func InstallURL(token string) (string, error) {
	encoded, _, dotted := strings.Cut(bareToken(token), ".")
	id, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !dotted || err != nil || !snowflake.Match(id) {
		return "", errors.New("not a Discord bot token, which has three parts joined by dots: " + fixToken)
	}
	return fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot&permissions=%d", id, permissions), nil
}
