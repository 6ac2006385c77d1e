"""Running an exported model without torch or MMAction2, and what it shares with a checkpoint."""
