const catchAsync = (handler) => (request, response, next) => {
  Promise.resolve(handler(request, response, next)).catch((error) => next(error));
};

export const list = async (request, response) => response.status(206).json([request.query.page]);
export const add = catchAsync(async (request, response) => response.status(201).json({ title: request.body.title }));
export const remove = async (_request, response) => response.status(204).end();
