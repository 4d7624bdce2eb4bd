// An agent with a scripted model, which calls one tool and then repeats what it heard.
// The test adds example.js, which is the JavaScript of docs/ask.md.
import { Agent, Usage, setTracingDisabled, tool } from "@openai/agents";
import { runWithApprovals } from "./example.js";

setTracingDisabled(true);

const refund = tool({
  name: "refund",
  description: "Refunds an order",
  parameters: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"], additionalProperties: false },
  needsApproval: true,
  execute: ({ amount }) => `refunded ${amount}`,
});

const model = {
  async getResponse({ input }) {
    const result = Array.isArray(input) && input.find((item) => item.type === "function_call_result");
    const item = result
      ? { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text: `The model heard: ${result.output.text}` }] }
      : { type: "function_call", callId: "call_1", name: "refund", arguments: '{"amount": 90}', status: "completed" };
    return { usage: new Usage(), output: [item] };
  },
};

const result = await runWithApprovals(new Agent({ name: "billing", model, tools: [refund] }), "Refund the order");
console.log(result.finalOutput);
