name: date-math
description: Add to or subtract from a date, count the days between two dates, or find a date's weekday.
keywords: [date, days, calendar, weekday, deadline, between, business days, 日期, 天数, 星期, 工作日]
examples:
  - what is the date 90 days from today?
  - how many days between 2025-01-01 and 2025-03-15?
  - what day of the week is 4 July 2027?
  - when is 10 business days after March 3?
  - 30天后是几号
  - 距离2027年1月1日还有多少天
triggers:
  # A bare "2 days ago" may be the answer to a question, so each of these starts with asking.
  # Every date here has one shape: 2025-03-05, March 5 or 5 March with or without a year, or a word for today.
  - '(?:(?:what|which) (?:date|day) (?:is(?: it)?|will it be)|what(?:[''’]?s| is) the date) in (?<add>\d+ (?:business day|working day|day|week|month|year)s?)'
  - '(?:(?:what|which) (?:date|day)|what|when) (?:is|was)(?: it| the date)? (?<add>\d+ (?:business day|working day|day|week|month|year)s?) (?:from|after) (?<date>today|now|tomorrow|yesterday|\d{4}-\d\d?-\d\d?|(?=(?:\w+ )?(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|[eo]m?ber)?\b)(?:[a-z]+ \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? [a-z]+)(?:,? \d{4})?)'
  - '(?:(?:what|which) (?:date|day)|what|when) (?:is|was)(?: it| the date)? (?<subtract>\d+ (?:business day|working day|day|week|month|year)s?) (?:ago|before (?<date>today|now|tomorrow|yesterday|\d{4}-\d\d?-\d\d?|(?=(?:\w+ )?(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|[eo]m?ber)?\b)(?:[a-z]+ \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? [a-z]+)(?:,? \d{4})?))'
  - 'how many (?:business |working )?days (?:are there )?(?:between|from) (?<date>today|now|tomorrow|yesterday|\d{4}-\d\d?-\d\d?|(?=(?:\w+ )?(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|[eo]m?ber)?\b)(?:[a-z]+ \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? [a-z]+)(?:,? \d{4})?) (?:and|to|until) (?<until>today|now|tomorrow|yesterday|\d{4}-\d\d?-\d\d?|(?=(?:\w+ )?(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|[eo]m?ber)?\b)(?:[a-z]+ \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? [a-z]+)(?:,? \d{4})?)'
  - 'how many (?:business |working )?days (?:are there |is it |are left )?(?:until|till) (?<until>today|now|tomorrow|yesterday|\d{4}-\d\d?-\d\d?|(?=(?:\w+ )?(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|[eo]m?ber)?\b)(?:[a-z]+ \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? [a-z]+)(?:,? \d{4})?)'
  - 'what (?:day(?: of the week)?|weekday) (?:is|was) (?!today|now)(?<date>today|now|tomorrow|yesterday|\d{4}-\d\d?-\d\d?|(?=(?:\w+ )?(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|[eo]m?ber)?\b)(?:[a-z]+ \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? [a-z]+)(?:,? \d{4})?)'
  - '(?<add>\d+ ?(?:天|周|个?星期|个月|年|个工作日))[以之]?后是(?:几号|几月几[号日]|哪一?天|星期几)'
  - '(?<subtract>\d+ ?(?:天|周|个?星期|个月|年|个工作日))[以之]?前是(?:几号|几月几[号日]|哪一?天|星期几)'
  - '距?离(?<until>\d{4}-\d\d?-\d\d?|(?:\d{4}年)?\d\d?月\d\d?[日号])还有(?:多少|几)天'
  - '从?(?<date>\d{4}-\d\d?-\d\d?|(?:\d{4}年)?\d\d?月\d\d?[日号])到(?<until>\d{4}-\d\d?-\d\d?|(?:\d{4}年)?\d\d?月\d\d?[日号])(?:有|相差|是)?(?:多少|几)天'
  - '(?<date>\d{4}-\d\d?-\d\d?|(?:\d{4}年)?\d\d?月\d\d?[日号]|明天|昨天|后天)是?(?:星期|周)几'
parameters:
  type: object
  properties:
    date: { type: string, description: YYYY-MM-DD; today by default }
    add: { type: string, description: 'Such as "1 month 3 days" or "5 business days"' }
    subtract: { type: string }
    until: { type: string, description: A date to count the days to }
  additionalProperties: false
effect: read
run: { python: date_math.py }
