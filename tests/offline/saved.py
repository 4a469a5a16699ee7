CHAT = {"model": "local", "messages": [], "max_tokens": 3}
