IMPORT = "import openai"
BUILD = "client = openai.OpenAI(api_key='key')"
CALL = "client.chat.completions.create(model='m', messages=[], max_tokens=3)"
PROGRAM = f"{IMPORT}\n{BUILD}\n{CALL}"
