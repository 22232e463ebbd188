package cli

type setupCommands struct {
	Init       initCommand       `cmd:"" help:"Write a config for the services that run in an account."`
	Validate   validateCommand   `cmd:"" help:"Check the config, with no call to AWS."`
	Schema     schemaCommand     `cmd:"" help:"Print the config's JSON Schema, for an editor."`
	Completion completionCommand `cmd:"" help:"Print the completion script for bash, zsh or fish."`
	Complete   completeCommand   `cmd:"" name:"__complete" hidden:"" help:"Say what may come next on a command line."`
}
