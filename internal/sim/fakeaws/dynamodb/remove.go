package dynamodb

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/truora/minidyn/server"
)

// finishRemove deletes the top-level attributes in an update's REMOVE clause, which minidyn leaves in place. It runs
// after the update, and returns the attributes that it deleted.
func (db *embedded) finishRemove(ctx context.Context, update *server.Update) (item, error) {
	names := removedAttributes(aws.ToString(update.UpdateExpression))
	if len(names) == 0 {
		return nil, nil
	}
	stored, err := db.storedItem(ctx, update.TableName, update.Key)
	if err != nil {
		return nil, err
	}
	removed := item{}
	for _, name := range names {
		if name = cmp.Or(update.ExpressionAttributeNames[name], name); stored[name] != nil {
			removed[name] = stored[name]
			delete(stored, name)
		}
	}
	_, err = db.engine.PutItem(ctx, &server.PutItemInput{TableName: update.TableName, Item: stored})
	return removed, err
}

var expressionToken = regexp.MustCompile(`[#:]?\w+|\S`)

// removedAttributes lists the top-level attributes in the REMOVE clause of a valid update expression.
func removedAttributes(expression string) (names []string) {
	tokens := append(expressionToken.FindAllString(expression, -1), "")
	clause := ""
	for i, token := range tokens[:len(tokens)-1] {
		if word := strings.ToUpper(token); slices.Contains([]string{"SET", "REMOVE", "ADD", "DELETE"}, word) {
			clause = word
			continue
		}
		if clause == "REMOVE" && (tokens[i-1] == "," || strings.EqualFold(tokens[i-1], clause)) &&
			tokens[i+1] != "." && tokens[i+1] != "[" {
			names = append(names, token)
		}
	}
	return names
}
