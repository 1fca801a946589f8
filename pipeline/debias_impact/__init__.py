"""What did debiasing cost, on which examples, and did it work?"""
