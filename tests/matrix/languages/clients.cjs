// Makes each call of a JSON list with the vendor's own client, and prints what the program got.
const { OpenAI } = require("openai");
const { Anthropic } = require("@anthropic-ai/sdk");
const { GoogleGenAI } = require("@google/genai");
const { Ollama } = require("ollama");

const openai = new OpenAI({ maxRetries: 0 });
const anthropic = new Anthropic({ maxRetries: 0 });
const gemini = new GoogleGenAI({}).models;
const ollama = new Ollama({ host: process.env.OLLAMA_HOST });

function send({ api, model = "m", stream = false, limit = 3, question = "Hi", more = {} }) {
  const messages = [{ role: "user", content: question }];
  switch (api) {
    case "chat":
      return openai.chat.completions.create({ model, messages, stream, max_tokens: limit, ...more });
    case "responses":
      return openai.responses.create({ model, input: question, stream, max_output_tokens: limit, ...more });
    case "messages":
      return anthropic.messages.create({ model, messages, stream, max_tokens: limit, ...more });
    case "gemini": {
      const request = { model, contents: question, config: { maxOutputTokens: limit } };
      return stream ? gemini.generateContentStream(request) : gemini.generateContent(request);
    }
    case "ollama":
      return ollama.chat({ model, messages, stream, options: { num_predict: limit } });
  }
}

async function main() {
  for (const call of JSON.parse(process.argv[2])) {
    const got = [];
    try {
      const reply = await send(call);
      for await (const item of call.stream ? reply : [reply]) {
        got.push({ ...item, sdkHttpResponse: undefined });
        if (call.leaves) break;
      }
    } catch (error) {
      got.push(`${error.constructor.name}: ${error.message}`);
    }
    console.log(JSON.stringify(got));
  }
}

main();
