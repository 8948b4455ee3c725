"""Where coding agents keep the settings that can start, change or switch off a hook."""

AGENT_FOLDERS = (".claude", ".codex", ".cursor", ".gemini")

# In any folder, since an agent reads those of the folder that it is started in.
AGENT_FILES = (
    "**/.claude/settings.json",
    "**/.claude/settings.local.json",
    "**/.codex/config.toml",
    "**/.codex/hooks.json",
    "**/.cursor/cli.json",
    "**/.cursor/hooks.json",
    "**/.gemini/settings.json",
    *(f"**/{folder}/hooks/**" for folder in AGENT_FOLDERS),
)
