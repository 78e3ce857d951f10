"""Requests that many tests start from."""

SINGLE, BATCH = "/v1/systemone", "/v1/systemone/batch"

STATE = "I was charged twice this month, I want my money back"
CHOICE = {
    "type": "choice",
    "instructions": "Which team?",
    "criteria": {"billing": "billing and refunds", "tech": "login and app issues", "other": "everything else"},
}
SCORE = {"type": "score", "instructions": "How urgent?", "criteria": ["calm", "firm", "angry", "furious"]}
NOUL = {"type": "noul", "instructions": "The parcel has not arrived."}
BODY = {"state": STATE, "questions": {"queue": CHOICE, "urgency": SCORE}}
