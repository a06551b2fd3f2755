;;; Makes functions and frees them. Those numbered N run under via(N % 3).
(defun via0 (made) (1+ (funcall made)))
(defun via1 (made) (+ 2 (funcall made)))
(defun via2 (made) (+ 3 (funcall made)))

(defun make (number)
  (let ((inner (intern (format nil "INNER~d" number)))
        (outer (intern (format nil "OUTER~d" number))))
    (compile nil `(sb-int:named-lambda ,outer ()
                    (flet ((,inner () (loop for i below 3000000 count (oddp i))))
                      (declare (notinline ,inner))
                      (1+ (,inner)))))))

(write-line "ready")
(finish-output)
(loop for number from 0
      do (let ((sb-c::*compile-to-memory-space* (if (evenp number) :dynamic :auto)))
           (funcall (elt '(via0 via1 via2) (mod number 3)) (make number)))
         (when (zerop (mod number 5)) (sb-ext:gc)))
