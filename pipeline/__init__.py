"""The one review that the App, the Action and the command line share."""
